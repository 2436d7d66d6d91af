package templates

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/posthaste-mail/posthaste/shared/base/lazy"
)

// Templates come from users at run time, and Go cannot stop one that is running. So every
// loop and every definition is made to call a function that counts its steps and can fail.

const (
	// maxSteps counts each piece of text, each {{…}} and each word inside one. An item of a receipt takes 10.
	maxSteps = 1_000_000
	// sampleSteps is lower, so that checking hundreds of templates stays quick.
	sampleSteps = maxSteps / 10
	// maxBuiltBytes bounds the text that print and its relatives make, which need never reach the output.
	maxBuiltBytes = 16 << 20
	maxCallDepth  = 50
	maxNesting    = 200 // each {{else if}} is one deeper
	// maxAnalysis bounds the steps that html/template takes to work out the escaping, before anything runs. It can
	// go twice through each loop and each definition, so those inside one another double the work at every level.
	maxAnalysis = 5_000_000
)

var (
	errEndless  = errors.New("the template takes too many steps; repeat less, or send shorter lists")
	errTooDeep  = fmt.Errorf("the template's definitions call each other over %d deep; check for one that calls itself", maxCallDepth)
	errBuildsUp = fmt.Errorf("the template builds over %d MiB of text; print less", maxBuiltBytes>>20)
)

// work is what one run of a template has used.
type work struct {
	stepsLeft, depth int
	built, longest   int // bytes
}

// functions are added after parsing, so a template cannot name the counting ones itself.
func (w *work) functions() map[string]any {
	counted := func(print func(...any) string) func(...any) (string, error) {
		return func(values ...any) (string, error) {
			return w.build(lengthOf(values), func() string { return print(values...) })
		}
	}
	return map[string]any{
		"_step": w.step,
		"print": counted(fmt.Sprint), "println": counted(fmt.Sprintln), "printf": w.printf,
		"html": counted(template.HTMLEscaper), "js": counted(template.JSEscaper), "urlquery": counted(template.URLQueryEscaper),
	}
}

func (w *work) step(steps, deeper int) (bool, error) {
	// Comparing long text takes long, so steps cost more once the template has built some.
	w.stepsLeft -= steps * (1 + w.longest>>14)
	w.depth += deeper
	switch {
	case w.stepsLeft < 0:
		return false, errEndless
	case w.depth > maxCallDepth:
		return false, errTooDeep
	}
	return false, nil
}

func (w *work) build(estimate int, print func() string) (string, error) {
	if w.built+estimate > maxBuiltBytes {
		return "", errBuildsUp
	}
	text := print()
	w.built, w.longest = w.built+len(text), max(w.longest, len(text))
	return text, nil
}

var (
	verbStart = lazy.Regexp(`%[^a-zA-Z%]*`)
	width     = lazy.Regexp(`\d{1,9}|\*`)
)

func (w *work) printf(format string, values ...any) (string, error) {
	const widest = 1_000_000 // that fmt takes from a value
	for i, value := range values {
		switch value.(type) {
		case object, list: // some verbs would print every member
			values[i] = fmt.Sprint(value)
		}
	}
	length := lengthOf(values)
	estimate := len(format) + length
	for _, verb := range verbStart().FindAllString(format, -1) {
		if strings.Contains(verb, "[") { // it may print a value again
			estimate += length
		}
		for _, text := range width().FindAllString(verb, -1) {
			n, err := strconv.Atoi(text)
			if err != nil {
				n = widest
			}
			estimate += n
		}
	}
	return w.build(estimate, func() string { return fmt.Sprintf(format, values...) })
}

func lengthOf(values []any) (length int) {
	for _, value := range values {
		if length += len(fmt.Sprint(value)); length > maxBuiltBytes {
			break
		}
	}
	return length
}

// countSteps makes a template's definitions and loops report their steps. It refuses nesting past the limits.
func countSteps(trees []*parse.Tree) error {
	c := stepCounter{calls: map[string][]string{}}
	trees = slices.DeleteFunc(trees, func(tree *parse.Tree) bool { return tree == nil })
	slices.SortFunc(trees, func(a, b *parse.Tree) int { return strings.Compare(a.Name, b.Name) })
	for _, c.tree = range trees {
		root := c.tree.Root
		root.Nodes = slices.Concat([]parse.Node{stepCall(root.Pos, c.count(root, 0, 0), 1)}, root.Nodes, []parse.Node{stepCall(root.Pos, 0, -1)})
	}
	depths := map[string]int{}
	for _, c.tree = range trees {
		if math.Ldexp(c.analysis, c.callDepth(c.tree.Name, depths)) > maxAnalysis {
			c.refuse(c.tree.Root)
		}
	}
	return c.err
}

type stepCounter struct {
	tree     *parse.Tree
	calls    map[string][]string // the definitions that each one calls
	analysis float64
	err      error
}

func (c *stepCounter) refuse(node parse.Node) {
	if c.err == nil {
		place, _ := c.tree.ErrorContext(&parse.ListNode{Pos: node.Position()})
		c.err = mistakeAt(place, "is nested too deeply; put fewer loops, conditions and definitions inside one another")
	}
}

// callDepth is the longest chain of calls from a definition. One that leads back to itself may pass through every caller.
func (c *stepCounter) callDepth(name string, known map[string]int) (depth int) {
	if depth, ok := known[name]; ok {
		return depth
	}
	known[name] = len(c.calls)
	for _, callee := range c.calls[name] {
		depth = min(max(depth, 1+c.callDepth(callee, known)), len(c.calls))
	}
	known[name] = depth
	return depth
}

// count returns the most steps that one pass through a node can take, apart from its loops' bodies.
func (c *stepCounter) count(node parse.Node, depth, loops int) (steps int) {
	if c.analysis += math.Ldexp(1, loops); depth > maxNesting || c.analysis > maxAnalysis {
		c.refuse(node)
		return 0
	}
	branches := func(b *parse.BranchNode) int {
		if b.ElseList == nil {
			return c.count(b.Pipe, depth, loops)
		}
		return c.count(b.Pipe, depth, loops) + c.count(b.ElseList, depth+1, loops)
	}
	switch n := node.(type) {
	case *parse.ListNode:
		for _, child := range n.Nodes {
			steps += c.count(child, depth, loops)
		}
		return steps
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			for _, arg := range command.Args {
				steps += c.count(arg, depth, loops)
			}
		}
		return steps
	case *parse.ChainNode:
		return c.count(n.Node, depth, loops) + len(n.Field)
	case *parse.ActionNode:
		steps = c.count(n.Pipe, depth, loops)
	case *parse.TemplateNode:
		c.calls[c.tree.Name] = append(c.calls[c.tree.Name], n.Name)
		if n.Pipe != nil {
			steps = c.count(n.Pipe, depth, loops)
		}
	case *parse.IfNode:
		steps = c.count(n.List, depth+1, loops) + branches(&n.BranchNode)
	case *parse.WithNode:
		steps = c.count(n.List, depth+1, loops) + branches(&n.BranchNode)
	case *parse.RangeNode:
		each := 1 + c.count(n.List, depth+1, loops+1)
		n.List.Nodes = append([]parse.Node{stepCall(n.Pos, each, 0)}, n.List.Nodes...)
		steps = branches(&n.BranchNode)
	}
	return steps + 1
}

// stepCall is {{if _step STEPS DEEPER}}{{end}}, which writes nothing.
func stepCall(at parse.Pos, steps, deeper int) parse.Node {
	number := func(n int) parse.Node {
		return &parse.NumberNode{NodeType: parse.NodeNumber, Pos: at, IsInt: true, Int64: int64(n), Text: strconv.Itoa(n)}
	}
	call := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: []parse.Node{parse.NewIdentifier("_step").SetPos(at), number(steps), number(deeper)}}
	return &parse.IfNode{BranchNode: parse.BranchNode{
		NodeType: parse.NodeIf, Pos: at, List: &parse.ListNode{NodeType: parse.NodeList, Pos: at},
		Pipe: &parse.PipeNode{NodeType: parse.NodePipe, Pos: at, Cmds: []*parse.CommandNode{call}},
	}}
}

// pastLimit returns the limit that ended a run, or nil.
func pastLimit(err error) error {
	for _, limit := range []error{errEndless, errTooDeep, errBuildsUp, errTooLong} {
		if errors.Is(err, limit) {
			return limit
		}
	}
	return nil
}
