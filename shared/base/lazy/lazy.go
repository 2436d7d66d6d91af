// Package lazy keeps work out of a function's cold start.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern when it is first used. Like regexp.MustCompile, it panics if the pattern is invalid.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
