package container

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/job"
)

// table is /etc/passwd or /etc/group. The package os/user would ask this program's C library, if it has one.
type table [][]string

// The fields of their lines.
const (
	nameField, idField    = 0, 2
	groupField, homeField = 3, 5 // of a user
	membersField          = 3    // of a group
)

func readTable(path string) table {
	text, _ := os.ReadFile(path) // an image needs neither
	return parseTable(string(text))
}

func parseTable(text string) (t table) {
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) > idField {
			t = append(t, append(fields, make([]string, homeField)...))
		}
	}
	return t
}

// find takes a name or a number. A number needs no line.
func (t table) find(key string) (id uint32, line []string, found bool) {
	id, isNumber := parseID(key)
	for _, line := range t {
		lineID, isValid := parseID(line[idField])
		if isValid && (isNumber && lineID == id || !isNumber && line[nameField] == key) {
			return lineID, line, true
		}
	}
	return id, nil, isNumber
}

func parseID(text string) (uint32, bool) {
	id, err := strconv.ParseUint(text, 10, 31)
	return uint32(id), err == nil
}

// findUser reads an image's USER[:GROUP] as Docker does.
func findUser(declared string, users, groups table) (command.User, error) {
	name, group, _ := strings.Cut(declared, ":")
	if name == "" || name == "root" {
		name = "0"
	}
	uid, line, found := users.find(name)
	if !found {
		return command.User{}, noUser("its /etc/passwd has no user " + name)
	}
	user := command.User{UID: uid, Home: "/"}
	if line != nil {
		user.Name, user.Home = line[nameField], cmp.Or(line[homeField], "/")
		user.GID, _ = parseID(line[groupField]) // a damaged one reads as root's, as under Docker
	}
	if group != "" {
		user.GID, _, found = groups.find(group)
		if !found {
			return command.User{}, noUser("its /etc/group has no group " + group)
		}
	}
	user.Groups = []uint32{user.GID}
	if group == "" && user.Name != "" {
		user.Groups = append(user.Groups, groups.listing(user.Name)...)
	}
	return user, nil
}

// listing gives the groups that have a user as a member.
func (t table) listing(user string) (ids []uint32) {
	for _, line := range t {
		id, isValid := parseID(line[idField])
		if isValid && slices.Contains(strings.Split(line[membersField], ","), user) {
			ids = append(ids, id)
		}
	}
	return ids
}

func noUser(words string) error {
	return &job.Failure{Kind: job.ImageUnusable, Cause: job.NoUser, Tail: words}
}
