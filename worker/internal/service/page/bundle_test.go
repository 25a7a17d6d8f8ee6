package page

import (
	"bytes"
	"strings"
	"testing"
	"testing/fstest"

	"seckill/static"
)

func TestBundleAllowsDuplicateNamesAndEveryImportForm(t *testing.T) {
	sources := fstest.MapFS{
		"app/main.js": {Data: []byte(`import value from "./views/first.js"; import * as second from './lib/second.js';
			const name = "main"; console.log(name, value, second.name);`)},
		"app/views/first.js": {Data: []byte(`import { name as suffix } from "../lib/second.js";
			const name = "first"; export default name + suffix;`)},
		"app/lib/second.js": {Data: []byte(`export const name = "second"; // a comment`)},
	}
	bundle, err := buildBundle(sources, "app/main.js")
	if err != nil {
		t.Fatal(err)
	}
	for text, expected := range map[string]bool{
		"main": true, "first": true, "second": true, "import": false, "export": false, "comment": false,
	} {
		actual := bytes.Contains(bundle, []byte(text))
		if actual != expected {
			t.Errorf("bundle contains %q: got %t, expected %t:\n%s", text, actual, expected, bundle)
		}
	}
}

func TestBundleErrorContainsTheMissingPath(t *testing.T) {
	_, err := buildBundle(fstest.MapFS{"main.js": {Data: []byte(`import "./missing.js";`)}}, "main.js")
	if err == nil || !strings.Contains(err.Error(), "missing.js") {
		t.Fatalf("got error %v, expected one that contains missing.js", err)
	}
}

// Every process builds its own assets, and a page must reference the same hash on all of them.
func TestBundleIsDeterministic(t *testing.T) {
	expected := getPlainAssets().script.Body
	t.Chdir(t.TempDir())
	actual, err := buildBundle(static.Sale, "sale/main.js")
	if err != nil || !bytes.Equal(actual, expected) {
		t.Fatalf("the second build differs from the first (error: %v)", err)
	}
}
