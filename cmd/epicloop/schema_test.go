package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"epicloop/epicstate/tracker"
	"epicloop/internal/report"
	"epicloop/roles"
)

var schemaDir = filepath.Join("..", "..", "docs", "schema")

func loadSchema(name string) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	return compiler.Compile(filepath.Join(schemaDir, name+".schema.json"))
}

// conforms checks a JSON document against a schema of docs/schema.
func conforms(name string, document []byte) error {
	schema, err := loadSchema(name)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// walkSchema visits a schema and, with their paths, the properties and items under it.
func walkSchema(s *jsonschema.Schema, path string, visit func(string, *jsonschema.Schema)) {
	if s.Ref != nil {
		s = s.Ref
	}
	visit(path, s)
	for name, property := range s.Properties {
		walkSchema(property, path+"/"+name, visit)
	}
	if s.Items2020 != nil {
		walkSchema(s.Items2020, path+"/*", visit)
	}
}

// jsonTypes adds, by path, the JSON types that a Go type is written as.
func jsonTypes(into map[string]string, typ reflect.Type, path string) {
	null := ""
	if typ.Kind() == reflect.Pointer {
		typ, null = typ.Elem(), " null"
	}
	switch kind := typ.Kind(); {
	case typ == reflect.TypeFor[report.Text]():
		into[path] = "string null"
	case typ == reflect.TypeFor[time.Time]() || kind == reflect.String:
		into[path] = "string" + null
	case kind == reflect.Struct:
		into[path] = "object" + null
		for _, field := range reflect.VisibleFields(typ) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				jsonTypes(into, field.Type, path+"/"+name)
			}
		}
	case kind == reflect.Slice:
		into[path] = "array"
		jsonTypes(into, typ.Elem(), path+"/*")
	default:
		into[path] = map[reflect.Kind]string{reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer", reflect.Float64: "number", reflect.Map: "object"}[kind] + null
	}
}

// compareTypes fails unless a schema has exactly the code's paths and types.
func compareTypes(t *testing.T, name string, code map[string]string) *jsonschema.Schema {
	t.Helper()
	schema, err := loadSchema(name)
	if err != nil {
		t.Fatal(err)
	}
	walkSchema(schema, "", func(path string, s *jsonschema.Schema) {
		got, want := slices.Sorted(slices.Values(s.Types.ToStrings())), slices.Sorted(strings.FieldsSeq(code[path]))
		if delete(code, path); !slices.Equal(got, want) {
			t.Errorf("%s is %v in the schema, and %v in the code", path, got, want)
		}
	})
	if len(code) > 0 {
		t.Errorf("the schema lacks %v", slices.Sorted(maps.Keys(code)))
	}
	return schema
}

// The results of real runs are checked against the schema in testdata/github.
func TestResultSchema(t *testing.T) {
	code := map[string]string{}
	jsonTypes(code, reflect.TypeFor[report.Result](), "")
	compareTypes(t, "result", code)
	early, err := json.Marshal(report.EarlyResult("e", "invalid_slug", "no such slug", time.Now()))
	if err == nil {
		err = conforms("result", early)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestSettingsSchema(t *testing.T) {
	code := map[string]string{}
	jsonTypes(code, reflect.TypeFor[roles.Settings](), "")
	delete(code, "/no-verify") // it is written "verify: none"
	for _, key := range []string{"/verify", "/until", "/setup", "/reports"} {
		code[key] += " string"
	}
	for _, role := range []roles.Role{roles.Explorer, roles.Planner, roles.Techlead, roles.Engineer, roles.Reviewer} {
		jsonTypes(code, reflect.TypeFor[roles.Agent](), "/roles/"+string(role))
	}
	// JSON is YAML, so the schema and the parser can judge the same text.
	walkSchema(compareTypes(t, "settings", code), "", func(path string, s *jsonschema.Schema) {
		if strings.HasSuffix(path, "*") {
			return
		}
		for _, value := range trialValues(path, s) {
			for _, key := range slices.Backward(strings.Split(path, "/")[1:]) {
				value = `{"` + key + `": ` + value + `}`
			}
			_, parseErr := tracker.Parse("tracker.md", []byte("---\n"+value+"\n---\n- [ ] T1 · A task\n"))
			if schemaErr := conforms("settings", []byte(value)); (parseErr == nil) != (schemaErr == nil) {
				t.Errorf("%s\nthe parser: %v\nthe schema: %v", value, parseErr, schemaErr)
			}
		}
	})
}

// trialValues are values on both sides of what a setting allows.
func trialValues(path string, s *jsonschema.Schema) []string {
	values := []string{`{"unknown": 1}`, `["make", "make test"]`}
	switch types := s.Types.ToStrings(); {
	case s.Enum != nil:
		return append(values, `"continue"`, `"stop"`, `"claude"`, `"codex"`, `"low"`, `"max"`, `"other"`)
	case s.Maximum != nil:
		most := s.Maximum.RatString()
		return append(values, "-1", "0", "1.5", most, most[:len(most)-1]+"1", `"many"`)
	case path == "/stop":
		return append(values, `"milestone"`, `"phase"`, `"epic"`, `"T1"`)
	case slices.Contains(types, "boolean"):
		return append(values, "true", "false", `"perhaps"`)
	}
	return append(values, `"text"`)
}
