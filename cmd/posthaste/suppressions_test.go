package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSuppressionsFromImportToLift(t *testing.T) {
	connectAPI(t)
	out, warnings := invoke(t, 1, "suppressions", "import", savedFile(t, "Name;E-Mail\nAda;mailto:Ada@example.com\nBo;\nAda;ada@example.com\n"))
	assert.Equal(t, "Addresses suppressed: 1. The cause is manual, which stops all email, login codes included.", out)
	assert.Contains(t, warnings, "line 3: E-Mail: it is empty")

	out, _ = invoke(t, 0, "suppressions", "import", savedFile(t, "cy+news@example.com\n"), "--cause", "unsubscribe")
	assert.Equal(t, "Addresses suppressed: 1. The cause is unsubscribe, which stops bulk email.", out)

	out, _ = invoke(t, 0, "suppressions", "list")
	assert.Regexp(t, `\nada@example.com +all +manual since .*\ncy\+news@example.com +bulk +unsubscribe since`, out)

	invoke(t, 0, "suppressions", "lift", "cy+news@example.com")
	_, complaint := invoke(t, 1, "suppressions", "list", "cy+news@example.com")
	assert.Contains(t, complaint, "not_suppressed")
}

func TestImportTakesEachCauseFromSESsOwnFile(t *testing.T) {
	connectAPI(t)
	for _, file := range []string{
		"ada@example.com,BOUNCE\nbo@example.com,COMPLAINT\n",
		"\ufeff\r\n\"ada@example.com\";\"Bounce\"\r\n;\r\nbo@example.com; complaint;",
	} {
		out, _ := invoke(t, 0, "suppressions", "import", savedFile(t, file))
		assert.Equal(t, "Addresses suppressed: 1. The cause is bounce, which stops all email, login codes included.\n"+
			"Addresses suppressed: 1. The cause is complaint, which stops bulk email.", out)
	}

	_, warnings := invoke(t, 1, "suppressions", "import", savedFile(t, "cy@example.com,BOUNCE\ndi@example.com,ed@example.com\n"), "--cause", "unsubscribe")
	assert.Contains(t, warnings, "line 2: the second cell must be BOUNCE or COMPLAINT")

	out, _ := invoke(t, 0, "suppressions", "list")
	assert.Regexp(t, `\nada@example.com +all +bounce since \S+\nbo@example.com +bulk +complaint since \S+\ncy@example.com +bulk +unsubscribe since \S+$`, out)
}

func TestAPatternIsNotTakenForAnAddress(t *testing.T) {
	connectAPI(t)
	_, complaint := invoke(t, 1, "suppressions", "add", "*@spam.example.com")
	assert.Contains(t, complaint, "is a pattern")
	out, warnings := invoke(t, 1, "suppressions", "import", savedFile(t, "a*b@example.com\nnews*@spam.example.com\n"))
	assert.Contains(t, out, "Addresses suppressed: 1.")
	assert.Contains(t, warnings, "line 2: the address: is a pattern")
}
