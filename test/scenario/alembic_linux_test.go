package scenario

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/example/commandrunner/cmd/resource/inprocess"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

const (
	secondRevision = `from alembic import op
revision, down_revision = "placed", "orders"
def upgrade(): op.execute("ALTER TABLE orders ADD COLUMN placed date")
def downgrade(): op.execute("ALTER TABLE orders DROP COLUMN placed")
`
	// laterResource runs what the parameter LaterCommand says.
	laterResource = `  Later:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: Migration
    Properties: {Command: !Ref LaterCommand}
`
	// The database is described by its revision, the columns of its orders, and their customers.
	describeSchema = `SELECT (SELECT version_num FROM alembic_version),
		(SELECT string_agg(column_name, ' ' ORDER BY ordinal_position)
			FROM information_schema.columns WHERE table_name = 'orders'),
		(SELECT string_agg(customer, ' ') FROM orders)`
	atFirst, atSecond = "orders|id customer|ada", "placed|id customer placed|ada"
)

// alembicStack is the Alembic recipe and a resource after it, over a real database.
type alembicStack struct {
	t          *testing.T
	db         *postgres
	rehearsal  *rehearsal.Rehearsal
	deployment rehearsal.Deployment
}

var alembic = flag.String("alembic", "", "a virtual environment that has the recipe's Alembic")

// alembicSandbox shows the Alembic that make installs, and the Python that it was installed with.
func alembicSandbox(t *testing.T) *sandbox.Options {
	t.Helper()
	if *alembic == "" {
		t.Skip("make test-alembic runs this")
	}
	venv, badFolder := filepath.EvalSymlinks(*alembic)
	python, err := filepath.EvalSymlinks(filepath.Join(venv, "bin/python"))
	if err := errors.Join(badFolder, err); err != nil {
		t.Fatal(err)
	}
	shown := []string{venv, filepath.Dir(filepath.Dir(python))}
	return &sandbox.Options{Network: true, Path: []string{filepath.Join(venv, "bin")}, ReadOnly: shown}
}

// afterFirstRelease deploys the recipe as edit leaves it, takes an order, and adds a revision to its Source.
func afterFirstRelease(t *testing.T, onRollback string, edit func(template string) string) *alembicStack {
	t.Helper()
	t.Parallel()
	machine, examples := alembicSandbox(t), t.TempDir()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.CopyFS(examples, os.DirFS(filepath.Join(root, "examples"))))
	path := filepath.Join(examples, "migration-alembic.yaml")
	recipe, err := os.ReadFile(path)
	must(err)
	withLater := strings.NewReplacer(
		"\nParameters:\n", "\nParameters:\n  LaterCommand: {Type: String}\n",
		"\nResources:\n", "\nResources:\n"+laterResource,
	)
	must(os.WriteFile(path, []byte(edit(withLater.Replace(string(recipe)))), 0o600))

	s := &alembicStack{t: t, db: startPostgres(t, "migrator", `tulip "4" %Kettle:@\`)}
	s.deployment = loadScenario(t, filepath.Join(examples, "migration-alembic.test.yaml")).Steps[0].Deployment
	given := s.deployment.Parameters
	given["Host"], given["Port"], given["OnRollback"] = "127.0.0.1", s.db.port, onRollback
	secret, _ := json.Marshal(map[string]string{"username": s.db.user, "password": s.db.password})
	s.rehearsal = rehearsal.New(rehearsal.Options{
		Provider: inprocess.Invoke, Lenient: true, Sandbox: machine,
		Secrets: map[string]string{given["SecretArn"]: string(secret)},
	})
	t.Cleanup(func() { s.rehearsal.Close() })

	s.deploy("true", "CREATE_COMPLETE")
	s.db.query("INSERT INTO orders (customer) VALUES ('ada')")
	must(os.WriteFile(filepath.Join(examples, "migration-alembic/versions/placed.py"), []byte(secondRevision), 0o600))
	return s
}

func unedited(template string) string { return template }

func (s *alembicStack) deploy(laterCommand, status string) rehearsal.Step {
	s.t.Helper()
	s.deployment.Parameters["LaterCommand"] = laterCommand
	step, err := s.rehearsal.Deploy(s.deployment)
	if err != nil || step.Status != status {
		s.t.Fatalf("got %+v, %v; want %s", step, err, status)
	}
	return step
}

// isAt wants the database so, and the resource's attribute to name its revision.
func (s *alembicStack) isAt(step rehearsal.Step, want string) {
	s.t.Helper()
	got := s.db.query(describeSchema)
	revision, _, _ := strings.Cut(got, "|")
	if got != want || step.Resources["Migration"].Attributes["Value1"] != revision {
		s.t.Fatalf("the database is %s, want %s, after %+v", got, want, step)
	}
}

func TestAlembicGoesDownARevisionWhenALaterResourceFails(t *testing.T) {
	s := afterFirstRelease(t, "Downgrade", unedited)
	s.isAt(s.deploy("false", "UPDATE_ROLLBACK_COMPLETE"), atFirst)
	s.isAt(s.deploy("true", "UPDATE_COMPLETE"), atSecond)

	// An update that found nothing to upgrade takes no revision with it.
	s.deployment.Parameters["Host"] = "localhost"
	step := s.deploy("false", "UPDATE_ROLLBACK_COMPLETE")
	s.isAt(step, atSecond)
	if runs := step.Resources["Migration"].Runs; runs != 2 {
		t.Errorf("the update and its rollback made %d runs", runs)
	}
}

func TestAlembicLeavesTheSchemaWhenALaterResourceFails(t *testing.T) {
	s := afterFirstRelease(t, "Keep", unedited)
	s.isAt(s.deploy("false", "UPDATE_ROLLBACK_COMPLETE"), atSecond)
	s.isAt(s.deploy("true", "UPDATE_COMPLETE"), atSecond)
}

func TestAlembicFailsARollbackThatItsCommandOverlooks(t *testing.T) {
	s := afterFirstRelease(t, "Keep", func(template string) string {
		return regexp.MustCompile(`if \[ "\$COMMANDRUNNER_ROLLBACK.*\]`).ReplaceAllString(template, "if false")
	})
	step := s.deploy("false", "UPDATE_ROLLBACK_FAILED")
	if log := step.Resources["Migration"].Log; !strings.Contains(log, "Can't locate revision identified by 'placed'") {
		t.Errorf("the log is %s", log)
	}
}
