# Posthaste's settings. `posthaste config push` publishes this file and templates/.
# Keep secrets out of it. docs/configuration.md describes every key.

default_type: receipt
default_locale: en

types:
  verification:
    lane: urgent
    target: 10s
    deadline: 10m
    retries: [1s, 2s, 4s]
    strict: true # never wait longer than these, and count a throttled attempt as a retry
    after_unknown: { wait: 5s, resends: 1 }
  recovery:
    lane: urgent
    target: 60s
    deadline: 30m
    retries: [2s, 8s, 30s, 2m, 5m]
    after_unknown: { wait: 20s, resends: 1 }
  receipt:
    lane: standard
    target: 5m
    deadline: 24h
    retries: [1m, 5m, 25m, 125m, 6h, 6h]
    after_unknown: { wait: 3m, resends: 1 }
  billing:
    lane: standard
    target: 15m
    deadline: 24h
    retries: [1m, 5m, 25m, 125m, 6h, 6h]
    after_unknown: { wait: 3m, resends: 1 }
  bulk:
    lane: bulk
    deadline: 24h
    retries: [1m, 5m, 25m, 125m, 6h, 6h]
    after_unknown: { wait: 15m, resends: 0 }

# Rules give a type to email that names none. The first match wins, and * stands for any text.
# Uncomment what you use, and try it: posthaste rules test DIR --subject "Your sign-in code"
# rules:
#   - match: { header: List-Unsubscribe } # first, so that a coupon is never taken for a code
#     type: bulk
#   - type: verification
#     match:
#       subject:
#         - "*sign-in code*" # django-allauth
#         - "*password reset code*"
#         - "*verification code*" # Supabase, better-auth and many others
#         - "your sign-in link"
#         - "your magic link"
#         - "*sign in to *" # Auth.js, Ghost
#         - "*secure sign in link*"
#         - "*验证码*"
#   - type: recovery
#     match:
#       subject:
#         - "*password reset*" # Django, WordPress
#         - "*reset password*" # Devise, Laravel, Keycloak
#         - "reset your password" # Supabase
#         - "*confirm your*email*"
#         - "verify*email*" # Laravel, Keycloak
#         - "confirmation instructions" # Devise
#         - "unlock instructions"
#         - "*complete your sign up*" # Ghost

budget:
  # Lower lanes stop at this share of the 24-hour quota; the rest is kept for codes.
  standard_share: 0.9
  bulk_share: 0.75
  # Recipients a second. SES states its own rate, which these can only lower;
  # a provider that states none gets 14 unless one is set here.
  # primary_rate: 14
  # backup_rate: 14

# Where unsubscribe links point, if not at the API's own address.
# public_url: https://mail.example.com

challenges:
  # The sender of one-time codes. It must be a verified identity.
  from: Posthaste <codes@example.com>
  product: Posthaste
  type: verification
  digits: 6
  lifetime: 10m
  checks: 5
  sends: 5
  cooldown: 30s
  # docs/login-codes.md lists the limits on abuse, and their defaults.
  # limits:
  #   browser:
  #     ip: { count: 60, per: 1h }
  # captcha:
  #   siteverify_url: https://challenges.cloudflare.com/turnstile/v0/siteverify
  # Lets a user ask for a code by text. A stack also needs its SmsOriginArns parameter.
  # sms:
  #   origin: arn:aws:sms-voice:us-east-1:123456789012:phone-number/phone-0123abcd
  #   countries: [US, CA]
  #   daily_limit: 200

webhooks: []
# - name: app
#   url: https://app.example.com/hooks/mail
#   events: [email.delivered, email.bounced, email.expired]

# Other products, or a staging system, that share this stack's types and sending rate. The rules, challenges
# and webhooks above are the default project's. Give each project its keys: posthaste keys create NAME --project shop
# projects:
#   shop:
#     challenges: { from: Shop <codes@shop.example>, product: Shop }
#     rules: []
#     webhooks: []
#   staging:
#     recipients:
#       allow: ["*@acme.example"] # nobody else gets staging's email
#       redirect_to: qa@acme.example # optional: who gets it in their place
