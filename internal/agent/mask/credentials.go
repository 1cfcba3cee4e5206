package mask

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
)

var (
	credentialKey = regexp.MustCompile(`(?i)(password|passwd|passphrase|[_.-](pwd|pass)|secret|token|(secret|private|api).*key|secret_key_base)$`)
	// addressKey matches the keys of AWS's database secrets that say where the database is, and what kind.
	addressKey = regexp.MustCompile(`(?i)^(engine|host|port|dbname|db(Instance|Cluster)Identifier)$`)

	// afterUser is the password of scheme://user:password@host, of MySQL's user:password@tcp(host)
	// and of Oracle's thin:user/password@host, and the token of https://token@host.
	afterUser = regexp.MustCompile(`://[^\s:/"]*:([^\s"]+)@|^[^\s:/@]+:(.+)@(?:tcp|unix)\(|:thin:[^\s:/@]+/([^\s"]+)@|https?://([^\s:/@"]{8,})@`)
	// untilSemicolon is for ADO.NET's and ODBC's strings, in which a password may hold a space or a &.
	untilSemicolon = regexp.MustCompile(`(?i); *(?:password|pwd) *= *([^;\n'"{][^;\n"]*)|^(?:password|pwd) *= *([^;\n'"{][^;\n"]*);`)
	// setting is one of a connection string or a URL's query: Password=x; password='x y' or ?token=x.
	setting = regexp.MustCompile(`(?i)(?:^|[\s;?&])[\w.-]*(?:password|pwd|secret|token|(?:account|access|api)_?key) *= *(?:'([^']+)'|"([^"]+)"|\{([^}]+)\}|([^\s;&"]+))`)
)

// IsCredential reports whether a JSON key or a variable has the name of a credential.
func IsCredential(name string) bool { return credentialKey.MatchString(name) }

// IsAddress reports whether a JSON key is one whose value a log needs, and which is no secret.
func IsAddress(key string) bool { return addressKey.MatchString(key) }

// Passwords lists those inside a URL or a connection string, as they are written and as they read.
func Passwords(text string) (found []string) {
	for _, pattern := range []*regexp.Regexp{afterUser, setting, untilSemicolon} {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			written := strings.Join(match[1:], "") // only one group matches
			found = append(found, written)
			if read, err := url.PathUnescape(written); err == nil && read != written {
				found = append(found, read)
			}
		}
	}
	return found
}

// Credentials lists what is surely secret inside a value: its passwords, and its JSON's strings whose keys say so.
func Credentials(value string) []string {
	var document any
	if json.Unmarshal([]byte(value), &document) != nil {
		return Passwords(value)
	}
	return credentialsIn("", document)
}

func credentialsIn(key string, value any) (found []string) {
	switch value := value.(type) {
	case string:
		if found = Passwords(value); IsCredential(key) {
			found = append(found, value)
		}
	case []any:
		for _, item := range value {
			found = append(found, credentialsIn("", item)...)
		}
	case map[string]any:
		for key, field := range value {
			found = append(found, credentialsIn(key, field)...)
		}
	}
	return found
}
