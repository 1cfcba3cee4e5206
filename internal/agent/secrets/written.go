package secrets

import "strings"

// Written is what a command has put in its folder of SecretOutputs.
// It holds bytes, since JSON would alter what is not text.
type Written struct {
	// Files are those of the SecretOutputs that the last attempt left.
	Files map[string][]byte
	// Seen is every value that was ever there, even in a misspelt file or a subfolder.
	Seen [][]byte
	// Missed says that there may have been more.
	Missed bool
}

// Mask masks all that was seen, and returns the files' values.
func (s Store) Mask(written Written) map[string]string {
	for _, value := range written.Seen {
		s.Masks.Add(strings.ReplaceAll(string(value), "\x00", " ")) // as the spool gives it
	}
	values := map[string]string{}
	for name, value := range written.Files {
		values[name] = string(value)
	}
	return values
}
