package script

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// An EarlyReader ends a pipe before its writer has finished, which under pipefail fails the pipeline.
type EarlyReader struct {
	Line int
	Name string // "head" or "grep -q"
}

// EarlyReadersInConditions finds those whose pipeline decides an if, a loop, a && or a ||.
func EarlyReadersInConditions(text string) (readers []EarlyReader) {
	syntax.Walk(parse(text), func(node syntax.Node) bool {
		for _, reader := range deciding(conditionOf(node)) {
			if !slices.Contains(readers, reader) {
				readers = append(readers, reader)
			}
		}
		return true
	})
	return readers
}

// conditionOf returns the statements whose status a node acts on.
func conditionOf(node syntax.Node) []*syntax.Stmt {
	switch node := node.(type) {
	case *syntax.IfClause:
		return node.Cond
	case *syntax.WhileClause:
		return node.Cond
	case *syntax.BinaryCmd:
		if !isPipe(node) && !ignoresFailure(node) {
			return []*syntax.Stmt{node.X}
		}
	}
	return nil
}

func ignoresFailure(list *syntax.BinaryCmd) bool {
	return list.Op == syntax.OrStmt && calls(list.Y, "true", ":")
}

// deciding returns the early readers on which the status of a list of statements depends.
func deciding(list []*syntax.Stmt) (readers []EarlyReader) {
	if len(list) == 0 {
		return nil
	}
	last := list[len(list)-1]
	switch command := last.Cmd.(type) {
	case *syntax.Block:
		return deciding(command.Stmts)
	case *syntax.Subshell:
		return deciding(command.Stmts)
	case *syntax.CallExpr:
		return deciding(assignedFrom(command))
	case *syntax.BinaryCmd:
		if !isPipe(command) {
			return deciding([]*syntax.Stmt{command.Y})
		}
	}
	mayBeCutOff := false
	for _, stage := range stages(last) {
		if name := earlyReader(stage); name != "" && mayBeCutOff {
			readers = append(readers, EarlyReader{int(stage.Pos().Line()), name})
		}
		mayBeCutOff = mayBeCutOff || !calls(stage, "echo", "printf")
	}
	return readers
}

// assignedFrom returns the statements of x=$(...), which give that assignment its status.
func assignedFrom(call *syntax.CallExpr) (list []*syntax.Stmt) {
	if len(call.Args) > 0 {
		return nil
	}
	syntax.Walk(call, func(node syntax.Node) bool {
		substitution, found := node.(*syntax.CmdSubst)
		if found {
			list = substitution.Stmts
		}
		return !found
	})
	return list
}

func stages(statement *syntax.Stmt) []*syntax.Stmt {
	if pipe, ok := statement.Cmd.(*syntax.BinaryCmd); ok && isPipe(pipe) {
		return append(stages(pipe.X), stages(pipe.Y)...)
	}
	return []*syntax.Stmt{statement}
}

func earlyReader(stage *syntax.Stmt) string {
	switch {
	case calls(stage, "head"):
		return "head"
	case calls(stage, "grep", "egrep", "fgrep") && slices.ContainsFunc(words(stage), isQuietFlag):
		return "grep -q"
	}
	return ""
}

func isQuietFlag(word string) bool {
	if strings.HasPrefix(word, "--") {
		return word == "--quiet" || word == "--silent"
	}
	return strings.HasPrefix(word, "-") && strings.Contains(word, "q")
}

func calls(statement *syntax.Stmt, programs ...string) bool {
	all := words(statement)
	return len(all) > 0 && slices.Contains(programs, all[0])
}

// words returns the words of a call, if the statement is one.
func words(statement *syntax.Stmt) (all []string) {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		for _, word := range call.Args {
			all = append(all, valueOf(word.Parts).Text)
		}
	}
	return all
}
