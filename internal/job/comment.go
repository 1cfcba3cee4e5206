package job

import "strings"

const commentMark = "commandrunner"

// OrderComment begins the comment of the command that carries an order, by which the order is found in
// Run Command's history. More words may follow it. It is a stored format, since that history outlives an upgrade.
func OrderComment(kind OrderKind, token string) string {
	return commentMark + " " + string(kind) + " " + token
}

// ParseOrderComment reads a command's comment. Both results are empty unless the command is the provider's.
func ParseOrderComment(comment string) (kind OrderKind, token string) {
	if words := strings.Split(comment, " "); len(words) > 2 && words[0] == commentMark {
		return OrderKind(words[1]), words[2]
	}
	return "", ""
}
