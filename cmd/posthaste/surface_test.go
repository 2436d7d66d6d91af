package main

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"

	"github.com/posthaste-mail/posthaste/cmd/posthaste/doctor"
	"github.com/posthaste-mail/posthaste/cmd/posthaste/drill"
	"github.com/posthaste-mail/posthaste/tests/surface"
)

func eachCommand(visit func(path string, command *kong.Node)) {
	var walk func(string, *kong.Node)
	walk = func(path string, command *kong.Node) {
		visit(path, command)
		for _, child := range command.Children {
			for _, name := range append([]string{child.Name}, child.Aliases...) {
				walk(path+" "+name, child)
			}
		}
	}
	walk("posthaste", newParser().Model.Node)
}

func TestSurfaceOfTheCommandLine(t *testing.T) {
	var names []string
	eachCommand(func(path string, command *kong.Node) {
		names = append(names, path)
		add := func(name string, value *kong.Value) {
			names = append(names, name)
			for _, choice := range strings.FieldsFunc(value.Enum, func(r rune) bool { return r == ',' }) {
				names = append(names, name+" = "+choice)
			}
		}
		for i, argument := range command.Positional {
			add(path+" argument "+strconv.Itoa(i+1), argument)
		}
		for _, flag := range command.Flags {
			add(path+" --"+flag.Name, flag.Value)
			for _, variable := range flag.Envs {
				names = append(names, "$"+variable)
			}
		}
	})
	surface.Keep(t, "../../tests/surface/testdata/commands.txt", names)
}

// The other commands print the API's answers, whose fields have a list of their own.
func TestSurfaceOfJSONOutput(t *testing.T) {
	surface.Keep(t, "../../tests/surface/testdata/output.txt", slices.Concat(
		jsonFields("benefit ", reflect.TypeFor[benefitOutput]()),
		jsonFields("send --csv ", reflect.TypeFor[listOutput]()),
		jsonFields("doctor .findings", reflect.TypeFor[[]doctor.Finding]()),
		jsonFields("drill ", reflect.TypeFor[[]drill.Result]()),
	))
}

func jsonFields(path string, value reflect.Type) (paths []string) {
	if value.Kind() == reflect.Slice {
		return jsonFields(path+"[]", value.Elem())
	}
	if value.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(value) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				paths = append(append(paths, path+"."+name), jsonFields(path+"."+name, field.Type)...)
			}
		}
	}
	return paths
}

func TestHelpExplainsEverything(t *testing.T) {
	const sentence = `(?s)^\S.*\.$`
	eachCommand(func(path string, command *kong.Node) {
		if command.Parent == nil {
			return
		}
		assert.Regexp(t, sentence, command.Help, path)
		for _, argument := range command.Positional {
			assert.Regexp(t, sentence, argument.Help, "%s <%s>", path, argument.Name)
		}
		for _, flag := range command.Flags {
			assert.Regexp(t, sentence, flag.Help, "%s --%s", path, flag.Name)
			assert.NotContains(t, flag.String(), "=STRING", "%s: name the value with a placeholder", path)
		}
	})
}
