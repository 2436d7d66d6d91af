//go:build integration

package release

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/posthaste-mail/posthaste/shared/store"
)

// An overlay stands in for the fork's edits, so only the few packages that read config/ are compiled again.
func TestAForksConfigIsBuiltIn(t *testing.T) {
	defaults, err := os.ReadFile("../testdata/config/posthaste.yaml")
	require.NoError(t, err)
	write := func(text string) string {
		file := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		return file
	}
	overlay := write(store.JSON(map[string]map[string]string{"Replace": {
		"config/posthaste.yaml":           write(strings.Replace(string(defaults), "default_type: receipt", "default_type: billing\nprojects: {shop: {}}", 1)),
		"config/templates/welcome/en.txt": write("Subject: Welcome\n\nHello"),
	}}))
	printed := run(t, "../..", os.Environ(), "go", "run", "-overlay", overlay, "./tests/release/testdata/fork")
	assert.Equal(t, "billing [default shop] Welcome <nil>\nbilling [default] Welcome <nil>\n", printed)
}
