package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/posthaste-mail/posthaste/shared/mail/policy"
)

// Every mail without a type is compared with every pattern, so these bound the time that it takes.
const (
	maxRules        = 200
	maxPatterns     = 50
	maxPatternBytes = 256
)

// Check refuses rules that could not work. Each error starts with the path to the mistake, under the given key.
func (rs Rules) Check(key string, types policy.Types) (mistakes []error) {
	refuse := func(at, format string, args ...any) {
		mistakes = append(mistakes, fmt.Errorf("%s: %s", at, fmt.Sprintf(format, args...)))
	}
	if len(rs) > maxRules {
		refuse(key, "lists %d rules and the limit is %d; give one rule a list of patterns", len(rs), maxRules)
		return mistakes
	}
	for i, rule := range rs {
		at := fmt.Sprintf("%s[%d]", key, i)
		if _, known := types[rule.Type]; !known {
			refuse(at+".type", "%q is not under types; choose one of %s", rule.Type, strings.Join(slices.Sorted(maps.Keys(types)), ", "))
		}
		if len(rule.Match.conditions()) == 0 {
			refuse(at+".match", "give at least one of from, subject, tag, header and key; for all other email, set default_type")
		}
		for _, c := range rule.Match.conditions() {
			if problem := c.problem(); problem != "" {
				refuse(at+".match."+c.field, "%s", problem)
			}
		}
	}
	return mistakes
}

func (c condition) problem() string {
	if len(c.patterns) == 0 || len(c.patterns) > maxPatterns {
		return fmt.Sprintf("give from 1 to %d patterns", maxPatterns)
	}
	for _, pattern := range c.patterns {
		switch {
		case strings.TrimSpace(pattern) == "" || len(pattern) > maxPatternBytes:
			return fmt.Sprintf("give each pattern from 1 to %d bytes", maxPatternBytes)
		case c.named && strings.HasPrefix(strings.TrimSpace(pattern), ":"):
			return fmt.Sprintf(`%q has no name; write "Name" or "Name: pattern"`, pattern)
		case c.field == "from" && (strings.Contains(pattern, "<") || !strings.ContainsAny(pattern, "@*")):
			return fmt.Sprintf(`%q can never match, since it is compared with the bare address; write one such as "login@*"`, pattern)
		}
	}
	return ""
}
