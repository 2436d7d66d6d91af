//go:build integration

// Package mailbox runs `posthaste doctor --mailbox` from the API, through Postfix, to Dovecot.
package mailbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/cmd/posthaste/doctor"
	"github.com/posthaste-mail/posthaste/cmd/posthaste/doctor/dnstest"
	"github.com/posthaste-mail/posthaste/tests/internal/command"
	"github.com/posthaste-mail/posthaste/tests/internal/mailserver"
)

const password = "correct-horse"

// The recipient decides a mail's folder and its verdicts. Postfix takes mail for lost@ and then drops it.
const receiver = `virtual_mailbox_domains = example.net
virtual_mailbox_base = %[1]s
virtual_uid_maps = static:%[2]d
virtual_gid_maps = static:%[2]d
virtual_mailbox_maps = inline:{ ops@example.net=ops/, ada@example.net=ada/, lost@example.net=lost/, plain@example.net=plain/,
  junk@example.net=junk/.Junk/, marked@example.net=marked/.Unerwuenscht/ }
smtpd_recipient_restrictions = check_recipient_access inline:{
  { ada@example.net = PREPEND Authentication-Results: mx.test; spf=pass; dkim=pass header.d=example.com; dmarc=pass },
  { junk@example.net = PREPEND Authentication-Results: spf=softfail (not listed); dkim=none; dmarc=fail action=quarantine },
  { lost@example.net = DISCARD } }`

// One spam folder is known only by its name, and the other only by its attribute.
// Postfix makes them without telling Dovecot, whose index of folders hides them from a session that has already begun.
const folders = `namespace inbox {
  inbox = yes
  mailbox Unerwuenscht {
    special_use = \Junk
  }
}`

func TestDoctorWatchesRealMailboxes(t *testing.T) {
	posthaste, err := command.Build(t.TempDir(), "cmd/posthaste")
	require.NoError(t, err)
	maildirs := mailserver.Folder(t)
	earlier := fillInbox(t, filepath.Join(maildirs, "ada"), 40)
	require.NoError(t, exec.Command("chown", "-R", fmt.Sprintf("%d:%[1]d", mailserver.Owner), maildirs).Run())
	relay := mailserver.Postfix(t, fmt.Sprintf(receiver, maildirs, mailserver.Owner), "virtual unix - n n - - virtual")
	imap := mailserver.Dovecot(t, maildirs, password, folders)
	dev := command.StartDev(t, posthaste, t.TempDir(), "--provider", "smtp://"+relay)
	dns := dnstest.Start(t, "imap.example.com. A 127.0.0.1", "imap.wrong-name.test. A 127.0.0.1")

	at := func(user string) string { return "imaps://" + user + "@example.net@imap.example.com:" + imap.TLSPort }
	cases := []struct {
		url, password string
		status        doctor.Status
		says          string
	}{
		{at("ada"), password, doctor.OK, `^ada@example.net got the email in the inbox after [\d.]+m?s; spf=pass dkim=pass dmarc=pass$`},
		{at("junk"), password, doctor.Failed, `in spam \(Junk\).*; spf=softfail dkim=none dmarc=fail$`},
		{at("marked"), password, doctor.Failed, `in spam \(Unerwuenscht\)`},
		{"imap://plain@imap.example.com:" + imap.StartTLSPort + "?to=plain@example.net", password, doctor.Warning, `in the inbox .* dmarc=unstated$`},
		{at("lost"), password, doctor.Failed, `got no email in 8s, although the probe is accepted; the folders searched were INBOX`},
		{at("nobody"), password, doctor.Failed, `got no email: the probe ended dead: .*5\.1\.1`},
		{at("ada"), "wrong-horse", doctor.Unchecked, `the login failed`},
		{strings.Replace(at("ada"), "imap.example.com", "imap.wrong-name.test", 1), password, doctor.Unchecked, `certificate is valid for`},
	}
	process := exec.CommandContext(t.Context(), posthaste, "doctor", "--json", "--from", "app@example.com", "--to", "ops@example.net", "--wait", "8s", "--dns", dns.Address)
	process.Env = command.Offline("POSTHASTE_URL="+dev.URL, "POSTHASTE_API_KEY="+dev.Key, "SSL_CERT_FILE="+imap.Certificate)
	for i, c := range cases {
		process.Args = append(process.Args, "--mailbox", c.url)
		process.Env = append(process.Env, strings.TrimSuffix(fmt.Sprint("POSTHASTE_MAILBOX_PASSWORD_", i+1), "_1")+"="+c.password)
	}
	output, err := process.Output()
	require.ErrorContains(t, err, "exit status 1")
	assert.NotContains(t, string(output), "-horse")

	var answer struct {
		Findings []doctor.Finding `json:"findings"`
	}
	require.NoError(t, json.Unmarshal(output, &answer))
	findings := slices.DeleteFunc(answer.Findings, func(f doctor.Finding) bool { return f.Check != "mailbox" })
	require.Len(t, findings, len(cases), "%s", output)
	for i, c := range cases {
		assert.Equal(t, c.status, findings[i].Status, findings[i].Summary)
		assert.Regexp(t, c.says, findings[i].Summary)
	}

	// A maildir moves or renames a mail's file when the mail is seen or flagged.
	unseen, err := filepath.Glob(filepath.Join(maildirs, "ada/new/*"))
	require.NoError(t, err)
	assert.Subset(t, unseen, earlier)
	assert.Len(t, unseen, len(earlier)+1, "a mailbox that cannot be read should get no probe")
}

// fillInbox stores unread mail, each like a probe from an earlier run.
func fillInbox(t *testing.T, maildir string, n int) (files []string) {
	for _, folder := range []string{"new", "cur", "tmp"} {
		require.NoError(t, os.MkdirAll(filepath.Join(maildir, folder), 0o700))
	}
	for i := range n {
		files = append(files, filepath.Join(maildir, "new", fmt.Sprintf("1700000000.M%d.earlier", i)))
		require.NoError(t, os.WriteFile(files[i], []byte("X-Posthaste-Probe: earlier\nAuthentication-Results: mx.test; dmarc=fail\n\nHello\n"), 0o600))
	}
	return files
}
