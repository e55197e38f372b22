package e2e

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/fleetpipe/fleetpipe/pkg/record"
)

func recordSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../docs/record.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestRecordsFitTheSchema(t *testing.T) {
	t.Parallel()
	schema, sh := recordSchema(t), exampleShell(t, "shop")
	sh.write("loop.yml", "[{hosts: db, gather_facts: no, tasks: [{fail: {}, loop: [1], ignore_errors: yes, delegate_to: web1}]}]")
	for _, stages := range []string{
		"cat",
		"vars-resolve --role app -e 'broken={{ nothing }}'",
		"vars-resolve --var db_url --var missing",
		"payload-build -m ping -b --become-user nobody --env A=1 -T 3",
		"ANSIBLE_REMOTE_USER=x payload-build -m raw -a true --no-log",
		"payload-build -m copy -a 'src=hosts dest=copied' --inline --check --diff",
		"payload-build -m fetch -a 'src=hosts dest=fetched'",
		"payload-build -m setup -a gather_subset=min --register out --check | remote-exec",
		"payload-build -a false | remote-exec",
		"payload-build --ignore-errors --stdin hosts -- false",
		"payload-build --ignore-errors -- false | remote-exec --collate",
		"vars-resolve --playbook site.yml --all-plays",
		"play-run site.yml",
		"play-run loop.yml",
	} {
		records := sh.records("inv-parse -i hosts -l web1,db1 | " + stages)
		if len(records) == 0 {
			t.Errorf("%s printed nothing", stages)
		}
		for _, r := range records {
			text, _ := r.MarshalJSON()
			instance, _ := jsonschema.UnmarshalJSON(strings.NewReader(string(text)))
			if err := schema.Validate(instance); err != nil {
				t.Errorf("%s: %v", stages, err)
			}
			// The schema lets users add fields; the programs' own must all be in it.
			for _, name := range r.Names() {
				if schema.Properties[name] == nil {
					t.Errorf("%s: the schema lacks the field %q", stages, name)
				}
			}
		}
	}
}

func TestSchemaHasEveryJobField(t *testing.T) {
	var check func(path string, goType reflect.Type, schema *jsonschema.Schema)
	check = func(path string, goType reflect.Type, schema *jsonschema.Schema) {
		switch {
		case schema == nil:
			t.Errorf("the schema lacks %s", path)
		case schema.Ref != nil:
			check(path, goType, schema.Ref)
		case goType.Kind() == reflect.Pointer:
			check(path, goType.Elem(), schema)
		case schema.Items2020 != nil:
			check(path, goType.Elem(), schema.Items2020)
		case goType.Kind() == reflect.Struct:
			for _, field := range slices.DeleteFunc(reflect.VisibleFields(goType), func(f reflect.StructField) bool { return f.Tag == "" }) {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				check(path+"."+name, field.Type, schema.Properties[name])
			}
		}
	}
	check("job", reflect.TypeFor[record.Job](), recordSchema(t).Properties["job"])
}
