package sandbox

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// AllowPort adds a port to Ports. Its error says what is wrong with the text.
func (o *Options) AllowPort(text string) error {
	port, err := strconv.ParseUint(text, 10, 16)
	switch {
	case err != nil || port == 0:
		return fmt.Errorf("%q is not a port. Give a number from 1 to 65535", text)
	case strings.HasSuffix(signalAddress, fmt.Sprint(":", port)):
		return fmt.Errorf("the sandbox itself uses port %d. Have your server listen on another", port)
	case !slices.Contains(o.Ports, int(port)):
		o.Ports = append(o.Ports, int(port))
	}
	return nil
}
