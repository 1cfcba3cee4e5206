package scenario

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/example/commandrunner/cmd/resource/inprocess"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

func TestTheMigrationExampleWithRealPostgreSQL(t *testing.T) {
	t.Parallel()
	db, examples := startPostgres(t, "migrator", `tulip "4" $Kettle:\`), t.TempDir()
	if err := os.CopyFS(examples, os.DirFS(filepath.Join(root, "examples"))); err != nil {
		t.Fatal(err)
	}
	deployment := loadScenario(t, filepath.Join(examples, "migration.test.yaml")).Steps[0].Deployment
	deployment.Parameters["Host"], deployment.Parameters["Port"] = "127.0.0.1", db.port
	secret, _ := json.Marshal(map[string]string{"username": db.user, "password": db.password})
	r := rehearsal.New(rehearsal.Options{
		Provider: inprocess.Invoke, Lenient: true,
		Secrets: map[string]string{deployment.Parameters["SecretArn"]: string(secret)},
		Sandbox: &sandbox.Options{Network: true, Path: []string{db.programs}, ReadOnly: []string{filepath.Dir(db.programs)}},
	})
	defer r.Close()

	// The database's state is the numbers of the applied files, and the customers of its orders.
	const state = `SELECT (SELECT string_agg(number::text, ' ' ORDER BY number) FROM schema_migrations), string_agg(customer, ' ' ORDER BY id) FROM orders`
	add := func(customer string) string { return "INSERT INTO orders (customer) VALUES ('" + customer + "');\n" }
	for _, c := range []struct {
		what             string
		files            map[string]string // "" removes one
		refusal, version string
		state            string
	}{
		{what: "the create", version: "2", state: "1 2|"},
		{what: "new files, by number", files: map[string]string{"10_b.sql": add("b"), "009_a.sql": add("a")}, version: "10", state: "1 2 9 10|a b"},
		{what: "a file that fails half way", files: map[string]string{"11_c.sql": add("c") + "SELECT nothing;"}, refusal: `column "nothing" does not exist`, state: "1 2 9 10|a b"},
		{what: "that file, mended", files: map[string]string{"11_c.sql": add("c")}, version: "11", state: "1 2 9 10 11|a b c"},
		{what: "an edit of an applied file", files: map[string]string{"11_c.sql": add("x"), "12_d.sql": add("d")}, refusal: "11_c.sql has changed", state: "1 2 9 10 11|a b c"},
		{what: "a number twice", files: map[string]string{"11_c.sql": "", "012_e.sql": add("e")}, refusal: "the same number", state: "1 2 9 10 11|a b c"},
		{what: "a misspelt ending", files: map[string]string{"012_e.sql": "", "13_f.SQL": add("f")}, refusal: "13_f.SQL needs a name", state: "1 2 9 10 11|a b c"},
		{what: "an earlier folder", files: map[string]string{"12_d.sql": "", "13_f.SQL": "", "README.md": "Notes."}, version: "10", state: "1 2 9 10 11|a b c"},
	} {
		for name, text := range c.files {
			path := filepath.Join(examples, "migration/sql", name)
			err := os.WriteFile(path, []byte(text), 0o600)
			if text == "" {
				err = cmp.Or(err, os.Remove(path))
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		step, err := r.Deploy(deployment)
		got := step.Resources["Migration"]
		if err != nil || got.Runs != 1 || strings.Contains(step.Status, "ROLLBACK") != (c.refusal != "") || !strings.Contains(got.Reason, c.refusal) ||
			c.refusal == "" && step.Outputs["SchemaVersion"] != c.version {
			t.Fatalf("%s: got %+v, %v", c.what, step, err)
		}
		if now := db.query(state); now != c.state {
			t.Fatalf("after %s the database has %s, want %s", c.what, now, c.state)
		}
	}
	deleted := r.Delete()
	if left, now := r.Cloud.Leftovers(), db.query(state); deleted.Status != "DELETE_COMPLETE" || len(left) > 0 || now != "1 2 9 10 11|a b c" {
		t.Errorf("the delete ended as %s and left %q, and the database has %s", deleted.Status, left, now)
	}
}
