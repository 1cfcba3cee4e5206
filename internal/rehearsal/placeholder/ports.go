package placeholder

import (
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

// usualPorts goes by a word in a database's Engine or type. The first that fits counts.
var usualPorts = [][2]string{
	{"postgres", "5432"}, {"oracle", "1521"}, {"sqlserver", "1433"}, {"db2", "50000"}, {"docdb", "27017"},
	{"neptune", "8182"}, {"redshift", "5439"}, {"memcached", "11211"}, {"elasticache", "6379"}, {"memorydb", "6379"},
}

// port serves an attribute such as Endpoint.Port. It is a number even where it is made up.
func (p *Set) port(r *engine.Resource, attribute string) template.Value {
	if written := r.Properties.Get("Port"); written.Kind == template.String && !written.IsStandIn() {
		return p.fromProperty(r, attribute, written)
	}
	kind := strings.ToLower(r.Type + r.Properties.Get("Engine").Text)
	for _, usual := range usualPorts {
		if strings.Contains(kind, usual[0]) {
			return p.value(r, attribute, usual[1], "")
		}
	}
	return p.value(r, attribute, "3306", "")
}
