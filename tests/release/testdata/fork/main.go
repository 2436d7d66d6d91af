// Fork prints what the built-in settings give, and then what they give beneath a pushed posthaste.yaml.
package main

import (
	"fmt"
	"log"

	"github.com/posthaste-mail/posthaste/shared/mail/settings"
)

func main() {
	for _, pushed := range []settings.Files{nil, {settings.YAMLFile: "default_locale: zh"}} {
		s, err := settings.Load(pushed)
		if err != nil {
			log.Fatal(err)
		}
		content, err := s.Templates.Render("welcome", "en", nil)
		fmt.Println(s.DefaultType, s.ProjectNames(), content.Subject, err)
	}
}
