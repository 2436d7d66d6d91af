AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Posthaste, a transactional-email queue. docs/deploy.md explains the parameters and outputs.

Parameters:
  Architecture:
    Description: The processor that the functions are built for. The stack archive ignores it, since its functions are ready built.
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
  SendingDomain:
    Description: A domain to make an SES identity for, with DKIM. Leave it empty if this region already has the identity.
    Type: String
    Default: ""
    AllowedPattern: ^(([a-z0-9-]+\.)+[a-z0-9-]+)?$
    ConstraintDescription: must be a domain in lower case, such as example.com
  MailFromSubdomain:
    Description: With SendingDomain, the first label of its MAIL FROM domain, such as bounce. Each region needs its own.
    Type: String
    Default: ""
    AllowedPattern: ^[a-z0-9-]*$
    ConstraintDescription: must be one label, such as bounce for bounce.example.com
  HostedZoneId:
    Description: With SendingDomain, the public Route 53 zone to publish its records in. Without one, publish the outputs yourself.
    Type: String
    Default: ""
    AllowedPattern: ^(Z[A-Z0-9]+)?$
    ConstraintDescription: must be a zone's id, such as Z0123456789ABCDEFGHIJ
  Primary:
    Description: The provider that sends first. smtp reads smtp_url from the integrations secret.
    Type: String
    Default: ses
    AllowedValues: [ses, smtp]
  Backup:
    Description: The provider that takes over. ses needs BackupRegion; smtp reads backup_smtp_url from the integrations secret.
    Type: String
    Default: none
    AllowedValues: [none, ses, smtp]
  BackupRegion:
    Description: The second SES region. Deploy backup-region.yaml there first, under this stack's name.
    Type: String
    Default: ""
    AllowedPattern: ^([a-z]+(-[a-z]+)+-[0-9]+)?$
  SmsOriginArns:
    Description: The numbers, sender ids or pools in AWS End User Messaging that codes may be texted from. Without one, the stack cannot send texts.
    Type: String
    Default: ""
    AllowedPattern: ^(arn:aws[a-z-]*:sms-voice:[^ ,]+(,arn:aws[a-z-]*:sms-voice:[^ ,]+)*)?$
    ConstraintDescription: must be ARNs with only commas between them, such as arn:aws:sms-voice:us-east-1:123456789012:phone-number/phone-0123abcd
  QueueConcurrency:
    Description: Handlers at once on each of the standard, bulk, express and feedback queues. The default leaves room for codes under an account limit of 10.
    Type: Number
    Default: 2
    MinValue: 2
    MaxValue: 1000
  UrgentReservedConcurrency:
    Description: Lambda concurrency set aside for the urgent sender, which is also its ceiling. 0 reserves none, as a new account requires.
    Type: Number
    Default: 0
    MinValue: 0
  ApiRateLimit:
    Description: Requests a second that the API takes from all callers together. The default is the lowest quota of any region.
    Type: Number
    Default: 2500
    MinValue: 1 # 0 would refuse every request
  ApiBurstLimit:
    Description: Requests that the API takes at once, above that rate.
    Type: Number
    Default: 1250
    MinValue: 1
  AlarmEmail:
    Description: An address that SNS also emails alarms to, without going through Posthaste or SES.
    Type: String
    Default: ""
  RunbookUrl:
    Description: The address of your own copy of the runbook, for alarms to link to.
    Type: String
    Default: ""
  EnableDashboard:
    Description: Whether the stack has a CloudWatch dashboard. The alarms do not need it.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 7, 14, 30, 60, 90, 180, 365]
  SecretsRevision:
    Description: Functions read secrets when they start. Change this after editing one, and they all start again.
    Type: String
    Default: "1"

Rules:
  BackupNeedsRegion:
    RuleCondition: !Equals [!Ref Backup, ses]
    Assertions:
      - Assert: !Not [!Equals [!Ref BackupRegion, ""]]
        AssertDescription: Backup=ses needs BackupRegion.
  RecordsNeedDomain:
    RuleCondition: !Equals [!Ref SendingDomain, ""]
    Assertions:
      - Assert: !And [!Equals [!Ref MailFromSubdomain, ""], !Equals [!Ref HostedZoneId, ""]]
        AssertDescription: MailFromSubdomain and HostedZoneId need SendingDomain.

Conditions:
  CreatesIdentity: !Not [!Equals [!Ref SendingDomain, ""]]
  HasMailFrom: !And [!Condition CreatesIdentity, !Not [!Equals [!Ref MailFromSubdomain, ""]]]
  PublishesRecords: !And [!Condition CreatesIdentity, !Not [!Equals [!Ref HostedZoneId, ""]]]
  HasDashboard: !Equals [!Ref EnableDashboard, "true"]
  BackupIsSes: !Equals [!Ref Backup, ses]
  UsesSmtp: !Or [!Equals [!Ref Primary, smtp], !Equals [!Ref Backup, smtp]]
  SendsTexts: !Not [!Equals [!Ref SmsOriginArns, ""]]
  ReservesConcurrency: !Not [!Equals [!Ref UrgentReservedConcurrency, 0]]
  ReservesOne: !Equals [!Ref UrgentReservedConcurrency, 1]
  ReservesTwoToNine: !Or [!Equals [!Ref UrgentReservedConcurrency, 2], !Equals [!Ref UrgentReservedConcurrency, 3],
    !Equals [!Ref UrgentReservedConcurrency, 4], !Equals [!Ref UrgentReservedConcurrency, 5],
    !Equals [!Ref UrgentReservedConcurrency, 6], !Equals [!Ref UrgentReservedConcurrency, 7],
    !Equals [!Ref UrgentReservedConcurrency, 8], !Equals [!Ref UrgentReservedConcurrency, 9]]
  FitsNewAccount: !Equals [!Ref QueueConcurrency, 2]
  # A stack that the first release created still has that release's default, an address that may not exist.
  HasRunbookUrl: !Not [!Or [!Equals [!Ref RunbookUrl, ""], !Equals [!Ref RunbookUrl, "https://github.com/posthaste-mail/posthaste/blob/main/docs/runbook.md"]]]
  MailsAlarms: !Not [!Equals [!Ref AlarmEmail, ""]]
  # Every region opened since March 2019 is opt-in, so these lists of the older ones never grow. An Or takes ten at most.
  RegionIsOptIn: !And
    - !Equals [!Ref AWS::Partition, aws]
    - !Not [!Or [!Equals [!Ref AWS::Region, ap-northeast-1], !Equals [!Ref AWS::Region, ap-northeast-2], !Equals [!Ref AWS::Region, ap-northeast-3],
        !Equals [!Ref AWS::Region, ap-south-1], !Equals [!Ref AWS::Region, ap-southeast-1], !Equals [!Ref AWS::Region, ap-southeast-2],
        !Equals [!Ref AWS::Region, ca-central-1], !Equals [!Ref AWS::Region, eu-central-1], !Equals [!Ref AWS::Region, eu-north-1]]]
    - !Not [!Or [!Equals [!Ref AWS::Region, eu-west-1], !Equals [!Ref AWS::Region, eu-west-2], !Equals [!Ref AWS::Region, eu-west-3],
        !Equals [!Ref AWS::Region, sa-east-1], !Equals [!Ref AWS::Region, us-east-1], !Equals [!Ref AWS::Region, us-east-2],
        !Equals [!Ref AWS::Region, us-west-1], !Equals [!Ref AWS::Region, us-west-2]]]
  BackupRegionIsOptIn: !And
    - !Equals [!Ref AWS::Partition, aws]
    - !Not [!Or [!Equals [!Ref BackupRegion, ap-northeast-1], !Equals [!Ref BackupRegion, ap-northeast-2], !Equals [!Ref BackupRegion, ap-northeast-3],
        !Equals [!Ref BackupRegion, ap-south-1], !Equals [!Ref BackupRegion, ap-southeast-1], !Equals [!Ref BackupRegion, ap-southeast-2],
        !Equals [!Ref BackupRegion, ca-central-1], !Equals [!Ref BackupRegion, eu-central-1], !Equals [!Ref BackupRegion, eu-north-1]]]
    - !Not [!Or [!Equals [!Ref BackupRegion, eu-west-1], !Equals [!Ref BackupRegion, eu-west-2], !Equals [!Ref BackupRegion, eu-west-3],
        !Equals [!Ref BackupRegion, sa-east-1], !Equals [!Ref BackupRegion, us-east-1], !Equals [!Ref BackupRegion, us-east-2],
        !Equals [!Ref BackupRegion, us-west-1], !Equals [!Ref BackupRegion, us-west-2]]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 128
    LoggingConfig:
      LogGroup: !Ref Logs
      LogFormat: JSON # a log level needs it, and the functions' own lines, metrics included, pass unchanged
      SystemLogLevel: WARN # Lambda then reports only the invocations that fail, so a healthy email logs nothing
    Environment:
      Variables:
        STACK_NAME: !Ref AWS::StackName
        TASKS_TABLE: !Ref TasksTable
        DATA_TABLE: !Ref DataTable
        BODY_BUCKET: !Ref BodyBucket
        URGENT_QUEUE_URL: !Ref UrgentQueue
        EXPRESS_QUEUE_URL: !Ref ExpressQueue
        STANDARD_QUEUE_URL: !Ref StandardQueue
        BULK_QUEUE_URL: !Ref BulkQueue
        URGENT_QUEUE_ARN: !GetAtt UrgentQueue.Arn
        STANDARD_QUEUE_ARN: !GetAtt StandardQueue.Arn
        BULK_QUEUE_ARN: !GetAtt BulkQueue.Arn
        DEAD_LETTER_QUEUE_URL: !Ref DeadLetterQueue
        UNPROCESSABLE_QUEUE_URL: !Ref UnprocessableQueue
        UNPROCESSABLE_QUEUE_ARN: !GetAtt UnprocessableQueue.Arn
        WEBHOOK_QUEUE_URL: !Ref WebhookQueue
        FAILED_WEBHOOK_QUEUE_URL: !Ref FailedWebhookQueue
        SCHEDULE_GROUP: !Ref ScheduleGroup
        SCHEDULER_ROLE_ARN: !GetAtt SchedulerRole.Arn
        PRIMARY: !Ref Primary
        BACKUP: !Ref Backup
        BACKUP_REGION: !Ref BackupRegion
        KEYRING_SECRET_ARN: !Ref KeyringSecret
        ADMIN_KEY_SECRET_ARN: !Ref AdminKeySecret
        INTEGRATIONS_SECRET_ARN: !Ref IntegrationsSecret
        SECRETS_REVISION: !Ref SecretsRevision
        # For `sam local`, which passes on only the variables that are declared.
        AWS_ENDPOINT_URL: ""
        ALLOW_REAL_AWS: ""

Resources:
  # ---- Functions ----

  Api:
    Type: AWS::Serverless::HttpApi
    Properties:
      DefaultRouteSettings: # both are always set, because a missing one can act as 0
        ThrottlingRateLimit: !Ref ApiRateLimit
        ThrottlingBurstLimit: !Ref ApiBurstLimit

  Ingest:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: go1.x }
    Properties:
      CodeUri: functions/ingest
      Role: !GetAtt IngestRole.Arn
      MemorySize: 512 # buys CPU: a caller is waiting, and a request can hold megabytes
      Timeout: 29
      Environment:
        Variables:
          SMS_ORIGIN_ARNS: !Ref SmsOriginArns
      Events:
        Requests:
          Type: HttpApi
          Properties:
            ApiId: !Ref Api

  UrgentSender:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: go1.x }
    Properties:
      CodeUri: functions/sender
      Role: !GetAtt UrgentSenderRole.Arn
      MemorySize: 512
      Timeout: !If [UsesSmtp, 70, 20] # a conversation with a slow relay may take a minute
      RecursiveLoop: Allow # a task re-queues itself more often than the 16 times Lambda tolerates
      ReservedConcurrentExecutions: !If [ReservesConcurrency, !Ref UrgentReservedConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables:
          LANE: urgent
          API_URL: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt TasksTable.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 10
            ParallelizationFactor: 4
            MaximumRetryAttempts: 2 # the queue carries a second wake-up for every code
            BisectBatchOnFunctionError: true
            FunctionResponseTypes: [ReportBatchItemFailures]
            DestinationConfig:
              OnFailure: { Destination: !GetAtt UnprocessableQueue.Arn }
            FilterCriteria:
              Filters:
                - Pattern: '{"dynamodb":{"NewImage":{"lane":{"S":["urgent"]},"news":{"S":["created"]}}}}'
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt UrgentQueue.Arn
            BatchSize: 10
            ScalingConfig: !If # Lambda takes no maximum above the function's reservation, and none below 2
              - ReservesOne
              - !Ref AWS::NoValue
              - MaximumConcurrency: !If [ReservesTwoToNine, !Ref UrgentReservedConcurrency, 10]
            FunctionResponseTypes: [ReportBatchItemFailures]

  StandardSender:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: go1.x }
    Properties:
      CodeUri: functions/sender
      Role: !GetAtt StandardSenderRole.Arn
      MemorySize: 512
      Timeout: 90 # 20 s waiting for budget, up to a minute submitting, and the writes around them
      RecursiveLoop: Allow
      Environment:
        Variables:
          LANE: standard
          API_URL: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt TasksTable.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 10
            ParallelizationFactor: !If [FitsNewAccount, 1, 2]
            MaximumRetryAttempts: 10 # news of a task has no second way in
            BisectBatchOnFunctionError: true
            FunctionResponseTypes: [ReportBatchItemFailures]
            DestinationConfig:
              OnFailure: { Destination: !GetAtt UnprocessableQueue.Arn }
            FilterCriteria:
              Filters:
                - Pattern: '{"dynamodb":{"NewImage":{"lane":{"S":["standard","bulk"]},"news":{"S":["created"]}}}}'
                - Pattern: '{"dynamodb":{"NewImage":{"news":{"S":[{"anything-but":["created"]}]}}}}'
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt StandardQueue.Arn
            BatchSize: 10
            ScalingConfig: { MaximumConcurrency: !Ref QueueConcurrency }
            FunctionResponseTypes: [ReportBatchItemFailures]
        Express: # here and not on the urgent sender, whose reserved concurrency is kept for codes
          Type: SQS
          Properties:
            Queue: !GetAtt ExpressQueue.Arn
            BatchSize: 10
            ScalingConfig: { MaximumConcurrency: !Ref QueueConcurrency }
            FunctionResponseTypes: [ReportBatchItemFailures]

  BulkSender:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: go1.x }
    Properties:
      CodeUri: functions/sender
      Role: !GetAtt BulkSenderRole.Arn
      MemorySize: 512
      Timeout: 90
      RecursiveLoop: Allow
      Environment:
        Variables:
          LANE: bulk
          API_URL: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt BulkQueue.Arn
            BatchSize: 10
            ScalingConfig: { MaximumConcurrency: !Ref QueueConcurrency }
            FunctionResponseTypes: [ReportBatchItemFailures]

  Feedback:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: go1.x }
    Properties:
      CodeUri: functions/feedback
      Role: !GetAtt FeedbackRole.Arn
      Timeout: 15
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt FeedbackQueue.Arn
            BatchSize: 10
            ScalingConfig: { MaximumConcurrency: !Ref QueueConcurrency }
            FunctionResponseTypes: [ReportBatchItemFailures]

  Sweeper:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: go1.x }
    Properties:
      CodeUri: functions/sweeper
      Role: !GetAtt SweeperRole.Arn
      MemorySize: 256
      Timeout: 55
      EventInvokeConfig: # the next minute's run is the retry
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 60
      Events:
        EveryMinute:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)

  Notifier:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: go1.x }
    Properties:
      CodeUri: functions/notifier
      Role: !GetAtt NotifierRole.Arn
      Timeout: 40
      RecursiveLoop: Allow # a webhook's retries continue its sender's chain
      Environment:
        Variables:
          API_URL: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
      Events:
        Alarms:
          Type: SNS
          Properties:
            Topic: !Ref AlarmTopic
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt WebhookQueue.Arn
            BatchSize: 10
            ScalingConfig: { MaximumConcurrency: 2 }
            FunctionResponseTypes: [ReportBatchItemFailures]

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # ---- Data, all of which outlives the stack ----

  TasksTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: ttl, Enabled: true }
      StreamSpecification: { StreamViewType: NEW_IMAGE }
      KeySchema: [{ AttributeName: id, KeyType: HASH }]
      AttributeDefinitions:
        - { AttributeName: id, AttributeType: S }
        - { AttributeName: dp, AttributeType: S }
        - { AttributeName: ds, AttributeType: S }
        - { AttributeName: tp, AttributeType: S }
        - { AttributeName: ts, AttributeType: S }
        - { AttributeName: ep, AttributeType: S }
        - { AttributeName: es, AttributeType: S }
        - { AttributeName: rp, AttributeType: S }
        - { AttributeName: rs, AttributeType: S }
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema: [{ AttributeName: dp, KeyType: HASH }, { AttributeName: ds, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: time
          KeySchema: [{ AttributeName: tp, KeyType: HASH }, { AttributeName: ts, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: event
          KeySchema: [{ AttributeName: ep, KeyType: HASH }, { AttributeName: es, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: recipient
          KeySchema: [{ AttributeName: rp, KeyType: HASH }, { AttributeName: rs, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }

  DataTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: ttl, Enabled: true }
      KeySchema: [{ AttributeName: id, KeyType: HASH }]
      AttributeDefinitions:
        - { AttributeName: id, AttributeType: S }
        - { AttributeName: gp, AttributeType: S }
        - { AttributeName: gs, AttributeType: S }
      GlobalSecondaryIndexes:
        - IndexName: group
          KeySchema: [{ AttributeName: gp, KeyType: HASH }, { AttributeName: gs, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }

  BodyBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - { Status: Enabled, ExpirationInDays: 60 } # past the latest that a scheduled mail can be resent

  # CloudFormation writes a new value whenever GenerateSecretString changes, so these three blocks never may.
  KeyringSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: Keys Posthaste's codes, tokens and fingerprints. Changing it voids them all.
      GenerateSecretString: { PasswordLength: 64, ExcludePunctuation: true }

  AdminKeySecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: Posthaste's first admin key.
      GenerateSecretString: { PasswordLength: 40, ExcludePunctuation: true }

  IntegrationsSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: The secrets that Posthaste shares with other systems. Yours to edit.
      GenerateSecretString:
        SecretStringTemplate: '{"chat_url":"","chat_secret":"","captcha_secret":"","smtp_url":"","backup_smtp_url":""}'
        GenerateStringKey: webhook_secret
        PasswordLength: 32 # letters and digits, and so the base64 of 24 bytes
        ExcludePunctuation: true

  # ---- Queues and schedules ----

  UrgentQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: !If [UsesSmtp, 70, 20] # the least that Lambda allows, so that a throttled code is soon back
      MessageRetentionPeriod: 86400
      RedrivePolicy: { deadLetterTargetArn: !GetAtt UnprocessableQueue.Arn, maxReceiveCount: 10 }

  # Urgent mail that exceeds the provider's rate, such as a mass password reset, waits here.
  ExpressQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 90
      MessageRetentionPeriod: 86400
      RedrivePolicy: { deadLetterTargetArn: !GetAtt UnprocessableQueue.Arn, maxReceiveCount: 10 }

  StandardQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 120
      MessageRetentionPeriod: 604800
      RedrivePolicy: { deadLetterTargetArn: !GetAtt UnprocessableQueue.Arn, maxReceiveCount: 10 }

  BulkQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 120
      MessageRetentionPeriod: 604800
      RedrivePolicy: { deadLetterTargetArn: !GetAtt UnprocessableQueue.Arn, maxReceiveCount: 10 }

  FeedbackQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 30
      MessageRetentionPeriod: 604800
      RedrivePolicy: { deadLetterTargetArn: !GetAtt UnprocessableQueue.Arn, maxReceiveCount: 40 }

  WebhookQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 180
      MessageRetentionPeriod: 604800
      RedrivePolicy: { deadLetterTargetArn: !GetAtt UnprocessableQueue.Arn, maxReceiveCount: 10 }

  # A notice for each task that awaits an operator. The sweeper deletes those that no longer do.
  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  # Records that no handler could process.
  UnprocessableQueue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  # Webhooks whose retries ran out.
  FailedWebhookQueue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  ScheduleGroup:
    Type: AWS::Scheduler::ScheduleGroup

  # ---- SES and its events. backup-region.yaml repeats this for a second region. ----

  UrgentConfigurationSet:
    Type: AWS::SES::ConfigurationSet
    Properties:
      Name: !Sub ${AWS::StackName}-urgent
      DeliveryOptions:
        MaxDeliverySeconds: 1800 # the longest deadline in the lane
      # SES lists an address after any permanent bounce, even a newsletter's refusal as spam, and its validation guesses.
      # Neither may stop a code or a receipt, so only Posthaste's own list applies.
      SuppressionOptions:
        SuppressedReasons: []
        ValidationOptions: { ConditionThreshold: { ConditionThresholdEnabled: DISABLED } }
      # A set would otherwise inherit the account's Virtual Deliverability Manager, which rewrites links and delays mail.
      VdmOptions:
        DashboardOptions: { EngagementMetrics: DISABLED }
        GuardianOptions: { OptimizedSharedDelivery: DISABLED }

  UrgentEvents:
    Type: AWS::SES::ConfigurationSetEventDestination
    DependsOn: EventTopicPolicy # SES checks that it may publish
    Properties:
      ConfigurationSetName: !Ref UrgentConfigurationSet
      EventDestination:
        Enabled: true
        MatchingEventTypes: [send, reject, delivery, deliveryDelay, bounce, complaint]
        SnsDestination: { TopicARN: !Ref EventTopic }

  StandardConfigurationSet:
    Type: AWS::SES::ConfigurationSet
    DependsOn: UrgentEvents # SES allows one such call a second, so the sets are made in turn
    Properties:
      Name: !Sub ${AWS::StackName}-standard
      DeliveryOptions:
        MaxDeliverySeconds: 50400
      SuppressionOptions:
        SuppressedReasons: []
        ValidationOptions: { ConditionThreshold: { ConditionThresholdEnabled: DISABLED } }
      VdmOptions:
        DashboardOptions: { EngagementMetrics: DISABLED }
        GuardianOptions: { OptimizedSharedDelivery: DISABLED }

  StandardEvents:
    Type: AWS::SES::ConfigurationSetEventDestination
    DependsOn: EventTopicPolicy
    Properties:
      ConfigurationSetName: !Ref StandardConfigurationSet
      EventDestination:
        Enabled: true
        MatchingEventTypes: [send, reject, delivery, deliveryDelay, bounce, complaint]
        SnsDestination: { TopicARN: !Ref EventTopic }

  BulkConfigurationSet:
    Type: AWS::SES::ConfigurationSet
    DependsOn: StandardEvents
    Properties:
      Name: !Sub ${AWS::StackName}-bulk
      DeliveryOptions:
        MaxDeliverySeconds: 50400
      # SES's list is the whole account's, so a complaint there would stop every project's mail. Posthaste's own list has them.
      SuppressionOptions: { SuppressedReasons: [BOUNCE] }
      VdmOptions:
        DashboardOptions: { EngagementMetrics: DISABLED }
        GuardianOptions: { OptimizedSharedDelivery: DISABLED }

  BulkEvents:
    Type: AWS::SES::ConfigurationSetEventDestination
    DependsOn: EventTopicPolicy
    Properties:
      ConfigurationSetName: !Ref BulkConfigurationSet
      EventDestination:
        Enabled: true
        MatchingEventTypes: [send, reject, delivery, deliveryDelay, bounce, complaint]
        SnsDestination: { TopicARN: !Ref EventTopic }

  # The identity and its records outlive the stack, because other programs may come to send from the domain.
  Identity:
    Type: AWS::SES::EmailIdentity
    Condition: CreatesIdentity
    DependsOn: BulkEvents
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      EmailIdentity: !Ref SendingDomain
      MailFromAttributes: !If
        - HasMailFrom
        - MailFromDomain: !Sub ${MailFromSubdomain}.${SendingDomain}
          BehaviorOnMxFailure: USE_DEFAULT_VALUE # REJECT_MESSAGE would refuse all mail until SES has seen the MX record
        - !Ref AWS::NoValue

  IdentityRecords:
    Type: AWS::Route53::RecordSetGroup
    Condition: PublishesRecords
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      HostedZoneId: !Ref HostedZoneId
      RecordSets:
        - { Name: !GetAtt Identity.DkimDNSTokenName1, Type: CNAME, TTL: "1800", ResourceRecords: [!GetAtt Identity.DkimDNSTokenValue1] }
        - { Name: !GetAtt Identity.DkimDNSTokenName2, Type: CNAME, TTL: "1800", ResourceRecords: [!GetAtt Identity.DkimDNSTokenValue2] }
        - { Name: !GetAtt Identity.DkimDNSTokenName3, Type: CNAME, TTL: "1800", ResourceRecords: [!GetAtt Identity.DkimDNSTokenValue3] }
        - !If
          - HasMailFrom
          - { Name: !Sub "${MailFromSubdomain}.${SendingDomain}", Type: MX, TTL: "1800", ResourceRecords: [!Sub "10 feedback-smtp.${AWS::Region}.amazonses.com"] }
          - !Ref AWS::NoValue
        - !If
          - HasMailFrom
          - { Name: !Sub "${MailFromSubdomain}.${SendingDomain}", Type: TXT, TTL: "1800", ResourceRecords: ['"v=spf1 include:amazonses.com ~all"'] }
          - !Ref AWS::NoValue

  # Not encrypted: SES cannot use the AWS-managed key.
  EventTopic:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: !Sub ${AWS::StackName}-ses-events

  EventTopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref EventTopic]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: ses.amazonaws.com }
            Action: sns:Publish
            Resource: !Ref EventTopic
            Condition:
              StringEquals: { aws:SourceAccount: !Ref AWS::AccountId }

  EventSubscription:
    Type: AWS::SNS::Subscription
    DependsOn: FeedbackQueuePolicy
    Properties:
      TopicArn: !Ref EventTopic
      Protocol: sqs
      Endpoint: !GetAtt FeedbackQueue.Arn
      RawMessageDelivery: true

  BackupEventSubscription:
    Type: AWS::SNS::Subscription
    Condition: BackupIsSes
    Metadata: { cfn-lint: { config: { ignore_checks: [W1031] } } } # it tries the empty region, which the rule above refuses
    DependsOn: FeedbackQueuePolicy
    Properties:
      Region: !Ref BackupRegion
      TopicArn: !Sub arn:${AWS::Partition}:sns:${BackupRegion}:${AWS::AccountId}:${AWS::StackName}-ses-events
      Protocol: sqs
      Endpoint: !GetAtt FeedbackQueue.Arn
      RawMessageDelivery: true

  FeedbackQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref FeedbackQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: sns.amazonaws.com }
            Action: sqs:SendMessage
            Resource: !GetAtt FeedbackQueue.Arn
            Condition:
              ArnEquals: { aws:SourceArn: !Ref EventTopic }
          - !If
            - BackupIsSes
            - Effect: Allow
              Principal:
                Service: # between regions, SNS acts under the name of the one that is opt-in; if both are, the queue's
                  - sns.amazonaws.com
                  - !If [RegionIsOptIn, !Sub "sns.${AWS::Region}.amazonaws.com", !Ref AWS::NoValue]
                  - !If [BackupRegionIsOptIn, !Sub "sns.${BackupRegion}.amazonaws.com", !Ref AWS::NoValue]
              Action: sqs:SendMessage
              Resource: !GetAtt FeedbackQueue.Arn
              Condition:
                ArnEquals:
                  aws:SourceArn: !Sub arn:${AWS::Partition}:sns:${BackupRegion}:${AWS::AccountId}:${AWS::StackName}-ses-events
            - !Ref AWS::NoValue

  # ---- Permissions. `make rehearse` checks every call against them, and lists any that nothing uses. ----

  LogPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Write logs.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt Logs.Arn
          - Effect: Allow # to hand a logged error to the notifier, which posts it to Sentry
            Action: sqs:SendMessage
            Resource: !GetAtt WebhookQueue.Arn

  SmtpPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: UsesSmtp
    Properties:
      Description: Read an SMTP relay's address and password.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Ref IntegrationsSecret

  MailPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read and change tasks and their content, and arrange their wake-ups.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:PutItem]
            Resource: !GetAtt TasksTable.Arn
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
            Resource: !GetAtt DataTable.Arn
          - Effect: Allow
            Action: [s3:GetObject, s3:DeleteObject]
            Resource: !Sub ${BodyBucket.Arn}/blobs/*
          - Effect: Allow # without it, S3 reports a missing object as a denial
            Action: s3:ListBucket
            Resource: !GetAtt BodyBucket.Arn
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: [!GetAtt UrgentQueue.Arn, !GetAtt ExpressQueue.Arn, !GetAtt StandardQueue.Arn, !GetAtt BulkQueue.Arn]
          - Effect: Allow
            Action: scheduler:CreateSchedule
            Resource: !Sub arn:${AWS::Partition}:scheduler:${AWS::Region}:${AWS::AccountId}:schedule/${ScheduleGroup}/*
          - Effect: Allow
            Action: iam:PassRole
            Resource: !GetAtt SchedulerRole.Arn
            Condition:
              StringEquals: { iam:PassedToService: scheduler.amazonaws.com }
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Ref KeyringSecret

  IngestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }
      ManagedPolicyArns:
        - !Ref LogPolicy
        - !Ref MailPolicy
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: dynamodb:BatchGetItem
                Resource: !GetAtt TasksTable.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource:
                  - !Sub ${TasksTable.Arn}/index/*
                  - !Sub ${DataTable.Arn}/index/*
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${BodyBucket.Arn}/blobs/*
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt FailedWebhookQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt WebhookQueue.Arn
              - Effect: Allow # for /metrics, which asks a lane's queue only behind a long backlog
                Action: sqs:GetQueueAttributes
                Resource: [!GetAtt UrgentQueue.Arn, !GetAtt ExpressQueue.Arn, !GetAtt StandardQueue.Arn, !GetAtt BulkQueue.Arn, !GetAtt DeadLetterQueue.Arn]
              - Effect: Allow
                Action: [ses:GetSuppressedDestination, ses:DeleteSuppressedDestination, ses:ListSuppressedDestinations]
                Resource: "*"
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: [!Ref AdminKeySecret, !Ref IntegrationsSecret]
              - !If
                - SendsTexts
                - Effect: Allow
                  Action: sms-voice:SendTextMessage
                  Resource: !Split [",", !Ref SmsOriginArns]
                - !Ref AWS::NoValue

  UrgentSenderRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }
      ManagedPolicyArns:
        - !Ref LogPolicy
        - !Ref MailPolicy
        - !If [UsesSmtp, !Ref SmtpPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:DescribeStream, dynamodb:GetShardIterator, dynamodb:GetRecords, dynamodb:ListStreams]
                Resource: !GetAtt TasksTable.StreamArn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt UrgentQueue.Arn
              - Effect: Allow # to review held mail
                Action: dynamodb:Query
                Resource: !Sub ${TasksTable.Arn}/index/due
              - Effect: Allow
                Action: dynamodb:BatchGetItem
                Resource: !GetAtt TasksTable.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt UnprocessableQueue.Arn, !GetAtt WebhookQueue.Arn]
              - Effect: Allow
                Action: [ses:SendEmail, ses:SendRawEmail]
                Resource:
                  - !Sub arn:${AWS::Partition}:ses:*:${AWS::AccountId}:identity/*
                  - !Sub arn:${AWS::Partition}:ses:*:${AWS::AccountId}:configuration-set/${UrgentConfigurationSet}
                Condition:
                  StringEquals:
                    aws:RequestedRegion: [!Ref AWS::Region, !If [BackupIsSes, !Ref BackupRegion, !Ref AWS::NoValue]]

  StandardSenderRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }
      ManagedPolicyArns:
        - !Ref LogPolicy
        - !Ref MailPolicy
        - !If [UsesSmtp, !Ref SmtpPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:DescribeStream, dynamodb:GetShardIterator, dynamodb:GetRecords, dynamodb:ListStreams]
                Resource: !GetAtt TasksTable.StreamArn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: [!GetAtt StandardQueue.Arn, !GetAtt ExpressQueue.Arn]
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt UnprocessableQueue.Arn, !GetAtt DeadLetterQueue.Arn, !GetAtt WebhookQueue.Arn]
              - Effect: Allow
                Action: [ses:SendEmail, ses:SendRawEmail]
                Resource:
                  - !Sub arn:${AWS::Partition}:ses:*:${AWS::AccountId}:identity/*
                  - !Sub arn:${AWS::Partition}:ses:*:${AWS::AccountId}:configuration-set/${StandardConfigurationSet}
                  # The express queue carries mail of every lane.
                  - !Sub arn:${AWS::Partition}:ses:*:${AWS::AccountId}:configuration-set/${UrgentConfigurationSet}
                  - !Sub arn:${AWS::Partition}:ses:*:${AWS::AccountId}:configuration-set/${BulkConfigurationSet}
                Condition:
                  StringEquals:
                    aws:RequestedRegion: [!Ref AWS::Region, !If [BackupIsSes, !Ref BackupRegion, !Ref AWS::NoValue]]

  BulkSenderRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }
      ManagedPolicyArns:
        - !Ref LogPolicy
        - !Ref MailPolicy
        - !If [UsesSmtp, !Ref SmtpPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt BulkQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt UnprocessableQueue.Arn
              - Effect: Allow
                Action: [ses:SendEmail, ses:SendRawEmail]
                Resource:
                  - !Sub arn:${AWS::Partition}:ses:*:${AWS::AccountId}:identity/*
                  - !Sub arn:${AWS::Partition}:ses:*:${AWS::AccountId}:configuration-set/${BulkConfigurationSet}
                Condition:
                  StringEquals:
                    aws:RequestedRegion: [!Ref AWS::Region, !If [BackupIsSes, !Ref BackupRegion, !Ref AWS::NoValue]]

  FeedbackRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }
      ManagedPolicyArns:
        - !Ref LogPolicy
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt FeedbackQueue.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: [!GetAtt TasksTable.Arn, !GetAtt DataTable.Arn]
              - Effect: Allow # to look for a delivery among an address's mail before its bounces stop bulk mail
                Action: dynamodb:Query
                Resource:
                  - !Sub ${TasksTable.Arn}/index/recipient
                  - !Sub ${DataTable.Arn}/index/group
              - Effect: Allow
                Action: dynamodb:BatchGetItem
                Resource: !GetAtt TasksTable.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt UnprocessableQueue.Arn

  SweeperRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }
      ManagedPolicyArns:
        - !Ref LogPolicy
        - !If [UsesSmtp, !Ref SmtpPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: dynamodb:Query
                Resource:
                  - !Sub ${TasksTable.Arn}/index/*
                  - !Sub ${DataTable.Arn}/index/*
              - Effect: Allow
                Action: dynamodb:BatchGetItem
                Resource: !GetAtt TasksTable.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !GetAtt DataTable.Arn
              - Effect: Allow
                Action: [sqs:SendMessage, sqs:GetQueueAttributes]
                Resource: [!GetAtt UrgentQueue.Arn, !GetAtt StandardQueue.Arn, !GetAtt BulkQueue.Arn]
              - Effect: Allow
                Action: sqs:GetQueueAttributes
                Resource: !GetAtt ExpressQueue.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt DeadLetterQueue.Arn
              - Effect: Allow
                Action: ses:GetAccount
                Resource: "*"

  NotifierRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }
      ManagedPolicyArns:
        - !Ref LogPolicy
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt WebhookQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt WebhookQueue.Arn, !GetAtt FailedWebhookQueue.Arn, !GetAtt UnprocessableQueue.Arn]
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub ${TasksTable.Arn}/index/*
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem]
                Resource: [!GetAtt TasksTable.Arn, !GetAtt DataTable.Arn]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref IntegrationsSecret

  SchedulerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: scheduler.amazonaws.com }
            Action: sts:AssumeRole
            Condition:
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
                aws:SourceArn: !GetAtt ScheduleGroup.Arn
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt UrgentQueue.Arn, !GetAtt StandardQueue.Arn, !GetAtt BulkQueue.Arn, !GetAtt UnprocessableQueue.Arn]

  # ---- Alarms. Each name ends in the heading of its section in the runbook. ----

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmEmailSubscription:
    Type: AWS::SNS::Subscription
    Condition: MailsAlarms
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  # Generated by `make alarms` from shared/service/alert/alarms.go, down to the dashboard's first widget. Do not edit it here.

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dead-letters
      AlarmDescription: !Sub
        - "Email could not be sent and awaits a decision. See why with posthaste dead-letters list. For more, run `posthaste runbook dead-letters`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#dead-letters", ""]
      Metrics:
        - { Id: total, Expression: SUM(METRICS()) }
        - Id: m0
          ReturnData: false
          MetricStat:
            Metric: { Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible, Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName }] }
            Stat: Maximum
            Period: 60
        - Id: m1
          ReturnData: false
          MetricStat:
            Metric: { Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesNotVisible, Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName }] }
            Stat: Maximum
            Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  UnprocessableAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-unprocessable
      AlarmDescription: !Sub
        - "A record could not be processed and was set aside. Search the log for records that failed or were set aside. For more, run `posthaste runbook unprocessable`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#unprocessable", ""]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt UnprocessableQueue.QueueName }]
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  FailedWebhooksAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-failed-webhooks
      AlarmDescription: !Sub
        - "A webhook ran out of retries. Search the log for the answer that the endpoint gave. For more, run `posthaste runbook failed-webhooks`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#failed-webhooks", ""]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt FailedWebhookQueue.QueueName }]
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ProviderPausedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-provider-paused
      AlarmDescription: !Sub
        - "A provider, lane or sender is paused. See the cause with posthaste providers. For more, run `posthaste runbook provider-paused`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#provider-paused", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: Pauses
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 2
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  BackupInUseAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-backup-in-use
      AlarmDescription: !Sub
        - "Email is going through the backup provider. See what is wrong with the primary with posthaste providers. For more, run `posthaste runbook backup-in-use`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#backup-in-use", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: BackupAttempts
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 10
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  QuotaSpentAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-quota-spent
      AlarmDescription: !Sub
        - "Email is waiting for the provider's 24-hour quota. See how much of it is used with posthaste providers. For more, run `posthaste runbook quota-spent`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#quota-spent", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: QuotaSpent
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 30
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  CodesLostAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-codes-lost
      AlarmDescription: !Sub
        - "Urgent email expired or died unsent. Look for a pause with posthaste providers. People cannot log in. For more, run `posthaste runbook codes-lost`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#codes-lost", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: CodesLost
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 5
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  UrgentWaitAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-urgent-wait
      AlarmDescription: !Sub
        - "Urgent email is more than 30 seconds overdue. Check whether the urgent sender is throttled or failing. For more, run `posthaste runbook urgent-wait`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#urgent-wait", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: OldestUrgentWait
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 30
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  StandardWaitAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-standard-wait
      AlarmDescription: !Sub
        - "Standard email is more than 5 minutes overdue. Compare the volume with the sending rate in posthaste providers. For more, run `posthaste runbook standard-wait`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#standard-wait", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: OldestStandardWait
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300
      EvaluationPeriods: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  BulkWaitAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-bulk-wait
      AlarmDescription: !Sub
        - "Bulk email is more than 6 hours overdue. Compare what is left with the sending rate in posthaste providers. For more, run `posthaste runbook bulk-wait`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#bulk-wait", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: OldestBulkWait
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 21600
      EvaluationPeriods: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  UnknownOutcomesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-unknown-outcomes
      AlarmDescription: !Sub
        - "The provider keeps giving no clear answer. Search the log for failed attempts, and do not resend by hand. For more, run `posthaste runbook unknown-outcomes`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#unknown-outcomes", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: UnknownAnswers
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  DeliveriesOverdueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-deliveries-overdue
      AlarmDescription: !Sub
        - "Accepted email has had no word of delivery. See whether it is one domain or all with posthaste report --since 3h. For more, run `posthaste runbook deliveries-overdue`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#deliveries-overdue", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: DeliveriesOverdue
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      EvaluationPeriods: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  OnTimeShareAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-on-time-share
      AlarmDescription: !Sub
        - "Under 95% of one type of email met its target. Find the type with posthaste report --since 1h. For more, run `posthaste runbook on-time-share`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#on-time-share", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: OnTimeShare
      Statistic: Minimum
      Period: 300
      ComparisonOperator: LessThanThreshold
      Threshold: 95
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  SweeperSilentAlarm:
    Type: AWS::CloudWatch::Alarm
    Metadata: { cfn-lint: { config: { ignore_checks: [E3002] } } } # cfn-lint 1.47 does not know WarmUpConfiguration
    Properties:
      AlarmName: !Sub ${AWS::StackName}-sweeper-silent
      AlarmDescription: !Sub
        - "The sweeper has not finished a run for 5 minutes. Search the log for the sweeper's errors. For more, run `posthaste runbook sweeper-silent`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#sweeper-silent", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: SweeperRuns
      Statistic: Sum
      Period: 60
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: 5
      TreatMissingData: breaching
      WarmUpConfiguration: { WarmUpPeriodDurationInMinutes: 15 } # a new stack has no data yet
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-api-errors
      AlarmDescription: !Sub
        - "The API is answering with server errors. Search the log for failed requests. Applications cannot enqueue email. For more, run `posthaste runbook api-errors`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#api-errors", ""]
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{ Name: ApiId, Value: !Ref Api }]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  FunctionErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-function-errors
      AlarmDescription: !Sub
        - "A function is failing. Search the log for errors and panics. For more, run `posthaste runbook function-errors`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#function-errors", ""]
      Metrics:
        - { Id: total, Expression: SUM(METRICS()) }
        - Id: m0
          ReturnData: false
          MetricStat:
            Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref UrgentSender }] }
            Stat: Sum
            Period: 300
        - Id: m1
          ReturnData: false
          MetricStat:
            Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref StandardSender }] }
            Stat: Sum
            Period: 300
        - Id: m2
          ReturnData: false
          MetricStat:
            Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref BulkSender }] }
            Stat: Sum
            Period: 300
        - Id: m3
          ReturnData: false
          MetricStat:
            Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Feedback }] }
            Stat: Sum
            Period: 300
        - Id: m4
          ReturnData: false
          MetricStat:
            Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Sweeper }] }
            Stat: Sum
            Period: 300
        - Id: m5
          ReturnData: false
          MetricStat:
            Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Notifier }] }
            Stat: Sum
            Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  TextsFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: SendsTexts
    Properties:
      AlarmName: !Sub ${AWS::StackName}-texts-failing
      AlarmDescription: !Sub
        - "A code could not be texted, or got no clear answer. Search the log for failed texts. People who asked for one may be unable to log in. For more, run `posthaste runbook texts-failing`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#texts-failing", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: FailedTexts
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 5
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  TextLimitSpentAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: SendsTexts
    Properties:
      AlarmName: !Sub ${AWS::StackName}-text-limit-spent
      AlarmDescription: !Sub
        - "Texts are refused because the daily limit or the AWS spending limit is reached. Search the log for failed texts to see which, and look for abuse before you raise it. For more, run `posthaste runbook text-limit-spent`.${link}"
        - link: !If [HasRunbookUrl, !Sub " ${RunbookUrl}#text-limit-spent", ""]
      Namespace: !Sub Posthaste/${AWS::StackName}
      MetricName: TextLimitSpent
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 30
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
            "${DeadLettersAlarm.Arn}", "${UnprocessableAlarm.Arn}", "${FailedWebhooksAlarm.Arn}", "${ProviderPausedAlarm.Arn}", "${BackupInUseAlarm.Arn}", "${QuotaSpentAlarm.Arn}", "${CodesLostAlarm.Arn}", "${UrgentWaitAlarm.Arn}", "${StandardWaitAlarm.Arn}", "${BulkWaitAlarm.Arn}", "${UnknownOutcomesAlarm.Arn}", "${DeliveriesOverdueAlarm.Arn}", "${OnTimeShareAlarm.Arn}", "${SweeperSilentAlarm.Arn}", "${ApiErrorsAlarm.Arn}", "${FunctionErrorsAlarm.Arn}"]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "On time, worst type (%)", "region": "${AWS::Region}", "stat": "Minimum", "period": 60, "metrics": [
            ["Posthaste/${AWS::StackName}", "OnTimeShare"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Oldest wait (s)", "region": "${AWS::Region}", "stat": "Maximum", "period": 60, "metrics": [
            ["Posthaste/${AWS::StackName}", "OldestUrgentWait"],
            ["Posthaste/${AWS::StackName}", "OldestStandardWait"],
            ["Posthaste/${AWS::StackName}", "OldestBulkWait"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Queued", "region": "${AWS::Region}", "stat": "Maximum", "period": 60, "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${UrgentQueue.QueueName}", {"label": "UrgentQueue"}],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${StandardQueue.QueueName}", {"label": "StandardQueue"}],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${BulkQueue.QueueName}", {"label": "BulkQueue"}],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${FeedbackQueue.QueueName}", {"label": "FeedbackQueue"}],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${WebhookQueue.QueueName}", {"label": "WebhookQueue"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Attempts in trouble", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            ["Posthaste/${AWS::StackName}", "FailedAttempts"],
            ["Posthaste/${AWS::StackName}", "UnknownAnswers"],
            ["Posthaste/${AWS::StackName}", "BackupAttempts"],
            ["Posthaste/${AWS::StackName}", "QuotaSpent"],
            ["Posthaste/${AWS::StackName}", "Swept"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Email not sent", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            ["Posthaste/${AWS::StackName}", "CodesLost"],
            ["Posthaste/${AWS::StackName}", "DeadLetters"],
            ["Posthaste/${AWS::StackName}", "EndedUnknown"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Awaiting attention", "region": "${AWS::Region}", "stat": "Maximum", "period": 60, "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}", {"label": "DeadLetterQueue"}],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${UnprocessableQueue.QueueName}", {"label": "UnprocessableQueue"}],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${FailedWebhookQueue.QueueName}", {"label": "FailedWebhookQueue"}],
            ["Posthaste/${AWS::StackName}", "Pauses"],
            ["Posthaste/${AWS::StackName}", "DeliveriesOverdue"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "API requests", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            ["AWS/ApiGateway", "Count", "ApiId", "${Api}"],
            ["AWS/ApiGateway", "4xx", "ApiId", "${Api}"],
            ["AWS/ApiGateway", "5xx", "ApiId", "${Api}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            ["AWS/Lambda", "Errors", "FunctionName", "${Ingest}", {"label": "Ingest"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${UrgentSender}", {"label": "UrgentSender"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${StandardSender}", {"label": "StandardSender"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${BulkSender}", {"label": "BulkSender"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${Feedback}", {"label": "Feedback"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${Sweeper}", {"label": "Sweeper"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${Notifier}", {"label": "Notifier"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Function throttles", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
            ["AWS/Lambda", "Throttles", "FunctionName", "${Ingest}", {"label": "Ingest"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${UrgentSender}", {"label": "UrgentSender"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${StandardSender}", {"label": "StandardSender"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${BulkSender}", {"label": "BulkSender"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${Feedback}", {"label": "Feedback"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${Sweeper}", {"label": "Sweeper"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${Notifier}", {"label": "Notifier"}]]}}
        ]}

Outputs:
  ApiUrl:
    Description: The value of POSTHASTE_URL.
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  AdminKeyCommand:
    Description: Prints the first value of POSTHASTE_API_KEY.
    Value: !Sub aws secretsmanager get-secret-value --region ${AWS::Region} --secret-id ${AdminKeySecret} --query SecretString --output text
  AdminKeySecretArn:
    Value: !Ref AdminKeySecret
  IntegrationsSecretArn:
    Description: Holds the chat URL, the webhook and CAPTCHA secrets, and SMTP URLs.
    Value: !Ref IntegrationsSecret
  DashboardUrl:
    Condition: HasDashboard
    Value: !Sub https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards/dashboard/${Dashboard}
  LogGroupName:
    Value: !Ref Logs
  AlarmTopicArn:
    Value: !Ref AlarmTopic
  EventTopicArn:
    Value: !Ref EventTopic
  FeedbackQueueArn:
    Value: !GetAtt FeedbackQueue.Arn
  ConfigurationSetPrefix:
    Description: Each lane's configuration set is this, a hyphen and the lane.
    Value: !Ref AWS::StackName
  DeadLetterQueueUrl:
    Value: !Ref DeadLetterQueue
  UnprocessableQueueUrl:
    Value: !Ref UnprocessableQueue
  FailedWebhookQueueUrl:
    Value: !Ref FailedWebhookQueue
  DkimRecord1:
    Condition: CreatesIdentity
    Value: !Sub ${Identity.DkimDNSTokenName1} CNAME ${Identity.DkimDNSTokenValue1}
  DkimRecord2:
    Condition: CreatesIdentity
    Value: !Sub ${Identity.DkimDNSTokenName2} CNAME ${Identity.DkimDNSTokenValue2}
  DkimRecord3:
    Condition: CreatesIdentity
    Value: !Sub ${Identity.DkimDNSTokenName3} CNAME ${Identity.DkimDNSTokenValue3}
  MailFromMxRecord:
    Condition: HasMailFrom
    Value: !Sub ${MailFromSubdomain}.${SendingDomain} MX 10 feedback-smtp.${AWS::Region}.amazonses.com
  MailFromSpfRecord:
    Condition: HasMailFrom
    Value: !Sub ${MailFromSubdomain}.${SendingDomain} TXT "v=spf1 include:amazonses.com ~all"
