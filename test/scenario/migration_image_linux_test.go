package scenario

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/example/commandrunner/cmd/resource/inprocess"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/image/imagetest"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
	"github.com/example/commandrunner/internal/template"
)

// migrationImage is what the example's Dockerfile builds, but from this computer's psql.
func migrationImage(t *testing.T, db *postgres) imagetest.Image {
	t.Helper()
	layer, err := imagetest.Programs("bash", "dirname", "sha256sum", "cut", filepath.Join(db.programs, "psql"))
	if err != nil {
		t.Fatal(err)
	}
	sql, _ := filepath.Glob(filepath.Join(root, "examples/migration/sql/*"))
	for _, path := range append(sql, filepath.Join(root, "examples/migration/migrate.sh")) {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		layer = append(layer, imagetest.File(strings.TrimPrefix(path, root+"/examples/"), string(content)))
	}
	layer = append(layer, imagetest.File("etc/passwd", "postgres:x:70:70::/var/lib/postgresql:/bin/sh\n"))
	return imagetest.Image{Layers: []imagetest.Layer{layer}, Config: v1.Config{
		User: "postgres", WorkingDir: "/migration", Entrypoint: []string{"docker-entrypoint.sh"},
		Env: []string{"LD_LIBRARY_PATH=" + filepath.Join(db.programs, "../lib")},
	}}
}

func TestTheMigrationFromAnImageWithRealPostgreSQL(t *testing.T) {
	t.Parallel()
	const secretARN = "arn:aws:secretsmanager:us-east-1:123456789012:secret:db-AbCdEf"
	db := startPostgres(t, "migrator", `tulip "4" $Kettle:\`)
	example, err := template.Load(filepath.Join(root, "examples/migration-image/template.yaml"))
	machines := &sandbox.Options{}
	if err := cmp.Or(err, machines.AllowPort(db.port)); err != nil {
		t.Fatal(err)
	}
	secret, _ := json.Marshal(map[string]string{"username": db.user, "password": db.password})
	archive := filepath.Join(t.TempDir(), "image.tar")
	r := rehearsal.New(rehearsal.Options{
		Provider: inprocess.Invoke, Lenient: true, Sandbox: machines,
		Secrets: map[string]string{secretARN: string(secret)},
		Images:  map[string]string{"Migration": archive}, ImageCache: t.TempDir(),
	})
	defer r.Close()

	image := migrationImage(t, db)
	const add = "INSERT INTO orders (customer) VALUES ('a');"
	for _, c := range []struct{ tag, newSQL, refusal, state string }{
		{tag: "1", state: "1 2|0"},
		{tag: "2", newSQL: add + "SELECT nothing;", refusal: `column "nothing" does not exist`, state: "1 2|0"},
		{tag: "3", newSQL: add, state: "1 2 3|1"},
	} {
		if c.newSQL != "" {
			image.Layers = append(image.Layers, imagetest.Layer{imagetest.File("migration/sql/3_a.sql", c.newSQL)})
		}
		if err := image.Save(archive, "migrations"); err != nil {
			t.Fatal(err)
		}
		step, err := r.Deploy(rehearsal.Deployment{Template: example, Parameters: map[string]string{
			"Repository": "migrations", "Tag": c.tag, "Host": "127.0.0.1", "Port": db.port, "SecretArn": secretARN,
			"SubnetId": "subnet-0a1b2c3d4e5f60718", "ClientGroupId": "sg-0a1b2c3d4e5f60718",
		}})
		got := step.Resources["Migration"]
		if err != nil || got.Runs != 1 || strings.Contains(step.Status, "ROLLBACK") != (c.refusal != "") ||
			!strings.Contains(got.Reason, c.refusal) {
			t.Fatalf("tag %s: got %+v, %v", c.tag, step, err)
		}
		state := db.query(`SELECT string_agg(number::text, ' ' ORDER BY number), (SELECT count(*) FROM orders) FROM schema_migrations`)
		if state != c.state || !strings.Contains(state, step.Outputs["SchemaVersion"]+"|") {
			t.Fatalf("after tag %s the database has %s, want %s, and the stack says %v", c.tag, state, c.state,
				step.Outputs)
		}
	}
	if deleted := r.Delete(); deleted.Status != "DELETE_COMPLETE" || len(r.Cloud.Leftovers()) > 0 {
		t.Errorf("the delete ended as %s, and left %q", deleted.Status, r.Cloud.Leftovers())
	}
}
