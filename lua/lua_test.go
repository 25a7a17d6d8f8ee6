package lua

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	gopherlua "github.com/yuin/gopher-lua"
)

func TestNginxModulesIncludeEveryRequiredModule(t *testing.T) {
	modules := ListNginxModules()
	if !slices.Contains(modules, "edge.init") {
		t.Fatalf("expected edge.init in %v", modules)
	}
	for _, module := range modules {
		for _, call := range requireCallPattern.FindAllStringSubmatch(LoadModule(module), -1) {
			directory, _, _ := strings.Cut(call[1], ".")
			isProjectModule := slices.Contains([]string{"contract", "shared", "edge"}, directory)
			if isProjectModule && !slices.Contains(modules, call[1]) {
				t.Errorf("%s requires %s, which is not listed", module, call[1])
			}
		}
	}
}

func TestBundleScriptDefinesEachModuleOnceBeforeItsFirstUse(t *testing.T) {
	for _, name := range ListModules("redis") {
		script := BundleScript(name)
		if !strings.HasPrefix(script, "#!lua") {
			t.Errorf("%s: expected a shebang on line 1", name)
		}
		for _, call := range requireCallPattern.FindAllStringSubmatch(script, -1) {
			definition := `modules["` + call[1] + `"] =`
			if strings.Count(script, definition) != 1 || strings.Index(script, definition) > strings.Index(script, call[0]) {
				t.Errorf("%s: expected one definition of %s before its first use", name, call[1])
			}
		}
	}
}

func TestContractModulesEqualTheirJSON(t *testing.T) {
	for _, name := range ListModules("contract") {
		state := gopherlua.NewState()
		defer state.Close()
		if err := state.DoString(LoadModule("contract." + name)); err != nil {
			t.Fatal(err)
		}
		actual, expected := convertLuaValue(state.Get(-1)), mustDecodeContract[any](name)
		if !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s: expected %v, got %v", name, expected, actual)
		}
	}
}

func TestCallFunctionReturnsLuaErrors(t *testing.T) {
	for _, function := range []string{"build_status", "undefined_function"} {
		err := CallFunction("shared.sale_status", function, struct{}{}, new(any))
		if err == nil || !strings.Contains(err.Error(), "call shared.sale_status."+function) {
			t.Errorf("expected an error that names %s, got %v", function, err)
		}
	}
}
