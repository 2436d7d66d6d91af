//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/client"
	"github.com/posthaste-mail/posthaste/shared/service/apikey"
	"github.com/posthaste-mail/posthaste/shared/service/editor"
)

// push makes the YAML the live settings.
func (o operator) push(yaml string) {
	o.t.Helper()
	body := map[string]any{"files": map[string]string{"posthaste.yaml": yaml}, "force": true}
	require.NoError(o.t, o.api.Do(o.t.Context(), client.Request{Method: http.MethodPut, Path: "/config", Body: body}, nil))
}

// startEditor opens the receipt with a key that may only edit templates.
func startEditor(t *testing.T) operator {
	o := startOperator(t, nil)
	o.push("editor:\n  test_recipients: [grace@example.com]\n")
	o.Open(o.URL + "/console")
	o.enterKey(apikey.Grant{Name: "Grace", Scopes: []apikey.Scope{apikey.Templates}})
	o.Sees("Choose an email to change its wording")
	assert.Equal(t, "Templates", o.texts("#sections a"))
	o.Click(`a[href$="name=receipt"]`)
	o.Sees("This wording is live.")
	return o
}

// reword replaces a phrase in a field, as selecting it and typing would.
func (o operator) reword(field, old, replacement string) {
	o.t.Helper()
	require.Equal(o.t, "true", o.Value(fmt.Sprintf(`((field, old) => {
		const at = field.value.indexOf(old);
		field.focus();
		field.setSelectionRange(at, at + old.length);
		return at >= 0 && document.execCommand("insertText", false, %q);
	})(document.querySelector("textarea[name=%s]"), %q)`, replacement, field, old)))
}

func (o operator) liveReceipt(locale string) (live editor.Translation) {
	o.t.Helper()
	var template editor.Template
	require.NoError(o.t, o.api.Get(o.t.Context(), "/config/templates/receipt", nil, &template))
	for _, translation := range template.Translations {
		if translation.Locale == locale {
			live = translation
		}
	}
	return live
}

func TestAnEditorRewordsTestsPublishesAndRollsBack(t *testing.T) {
	t.Parallel()
	o := startEditor(t)
	original := o.liveReceipt("en")
	o.Sees("Your Acme receipt for order 1042")

	o.reword("html", "{{.order}}", "{{.ordre}}")
	o.Sees(`HTML, line 3: there is no variable "ordre"`)
	assert.Contains(t, o.texts(".source .bad"), "We received your payment")
	assert.Equal(t, 2, o.howMany("[name=publish]:disabled, [name=test]:disabled"))
	o.onPhone("editor-mistake")
	o.reword("html", "{{.ordre}}", `{{.order}}</strong><strong style="display: block; background: red">Cheers`)
	o.reword("text", "Thank you.", "Cheers, {{.product}}!")
	o.Sees("Cheers, Acme!")
	o.Do(chromedp.EmulateViewport(600, 3000)) // in one column, with the preview in sight
	o.awaitMailFrame()

	o.onPhone("editor")
	o.confirm("[name=test]")
	o.Sees("The test is on its way to grace@example.com.")
	var tests struct{ Data []struct{ Subject string } }
	require.NoError(t, o.api.Get(t.Context(), "/emails", nil, &tests))
	assert.Equal(t, []struct{ Subject string }{{"[Test] Your Acme receipt for order 1042"}}, tests.Data)
	assert.Equal(t, original, o.liveReceipt("en"))

	o.visit("#/templates", "Unpublished changes")
	o.visit("#/templates/edit?name=receipt", "Cheers, Acme!")
	o.Click("[name=publish]")
	o.Type("dialog input", "Warmer"+kb.Enter)
	o.Sees("Published: English")
	o.Sees("This wording is live.")
	assert.Contains(t, o.liveReceipt("en").Text, "Cheers")
	o.confirm("[name=roll-back]")
	o.Sees("Rolled back: English")
	assert.Equal(t, original, o.liveReceipt("en"))
	assert.Equal(t, original.Text, o.Value(`document.querySelector("[name=text]").value`))

	o.Click("[name=add-language]")
	o.Type("dialog input", "DE"+kb.Enter)
	o.Sees("Not published yet")
	o.reword("subject", "Your", "Ihre")
	o.confirm("[name=publish]")
	o.Sees("Published: German")
	assert.Contains(t, o.liveReceipt("de").Subject, "Ihre")

	o.visit("#/templates/edit?name=code&locale=zh", "only an admin can change it")
	assert.Zero(t, o.howMany("[name=publish], textarea:not([readonly])"))
}

func TestTwoEditorsCannotOverwriteEachOther(t *testing.T) {
	t.Parallel()
	o := startEditor(t)
	o.reword("subject", "Your", "Here is your")
	theirs := o.liveReceipt("en")
	body := map[string]string{"subject": "Paid: {{.order}}", "text": "Much obliged, {{.product}}.", "html": theirs.HTML, "revision": theirs.Revision}
	require.NoError(t, o.api.Do(t.Context(), client.Request{Method: http.MethodPut, Path: "/config/templates/receipt/en", Body: body}, nil))

	o.confirm("[name=publish]")
	o.Sees("Somebody else has published since you began")
	o.Sees("Paid: {{.order}}")
	o.Sees("Here is your Acme receipt")
	assert.Equal(t, 1, o.howMany("[name=publish]:disabled"))
	assert.Equal(t, "Paid: {{.order}}", o.liveReceipt("en").Subject)
	o.onPhone("editor-conflict")

	o.Click("[name=merged]")
	o.confirm("[name=publish]")
	o.Sees("This wording is live.")
	assert.Contains(t, o.liveReceipt("en").Subject, "Here is your")
	assert.Equal(t, "Much obliged, {{.product}}.", o.liveReceipt("en").Text, "a field that only they changed keeps their wording")
}

func TestAnAdminsDraftAndPublicationStayInTheChosenProject(t *testing.T) {
	t.Parallel()
	o := startOperator(t, nil)
	o.push("projects:\n  shop: {}\n")
	original := o.liveReceipt("en")
	o.signIn()
	openReceiptIn := func(project string) {
		o.visit("#/templates", "receipt")
		o.choose("#project select", project)
		o.visit("#/templates/edit?name=receipt", "order 1042")
	}

	openReceiptIn("shop")
	o.reword("subject", "Your", "The shop's")
	o.Sees("The shop's Acme receipt")
	openReceiptIn("default")
	o.Sees("Your Acme receipt")
	openReceiptIn("shop")
	o.Sees("The shop's Acme receipt")
	o.onPhone("editor-project")
	o.confirm("[name=publish]")
	o.Sees("Published: English")
	assert.Equal(t, original, o.liveReceipt("en"))

	o.confirm("[name=roll-back]")
	o.Sees("Rolled back: English")
	o.Sees("Your Acme receipt")
}
