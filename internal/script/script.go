// Package script reads a bash script, with a real parser, for what messages and notes say about it.
package script

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// parse gives the statements as far as the first mistake, which is how far bash would run them.
func parse(text string) *syntax.File {
	file := &syntax.File{}
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			break
		}
		file.Stmts = append(file.Stmts, statement)
	}
	return file
}

// CommandAt returns the command that bash has reported by one of its lines, and the line where that begins.
// A command of several lines is joined into one. isLast says that nothing follows it in the script.
func CommandAt(text string, line int) (command string, first int, isLast bool) {
	lines, file := strings.Split(text, "\n"), parse(text)
	if line < 1 || line > len(lines) {
		return "", line, false
	}
	first, last := line, line
	syntax.Walk(file, func(node syntax.Node) bool {
		statement, ok := node.(*syntax.Stmt)
		if !ok || !isSimple(statement.Cmd) || int(node.Pos().Line()) > line || int(node.End().Line()) < line {
			return true
		}
		first, last = min(first, int(node.Pos().Line())), int(statement.Cmd.End().Line())
		isLast = statement == file.Stmts[len(file.Stmts)-1]
		return false
	})
	joined := strings.ReplaceAll(strings.Join(lines[first-1:last], "\n"), "\\\n", " ")
	return strings.Join(strings.Fields(joined), " "), first, isLast
}

// isSimple is true of what bash judges as a whole: a call, a pipeline, or a subshell.
func isSimple(command syntax.Command) bool {
	switch command := command.(type) {
	case *syntax.CallExpr, *syntax.DeclClause, *syntax.Subshell, *syntax.TestClause:
		return true
	case *syntax.BinaryCmd:
		return isPipe(command)
	}
	return false
}

func isPipe(command *syntax.BinaryCmd) bool {
	return command.Op == syntax.Pipe || command.Op == syntax.PipeAll
}
