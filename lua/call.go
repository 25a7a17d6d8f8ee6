package lua

import (
	"encoding/json"
	"fmt"

	gopherlua "github.com/yuin/gopher-lua"
)

// CallFunction calls a function of a module in lua/shared, so that Go needs no second implementation of it. It converts
// argument, and the function's first return value into result, as package json does. An empty table converts to null.
// The module can use only the base and math libraries, and cannot require another module.
func CallFunction(module, function string, argument, result any) error {
	var genericArgument any
	if err := convertViaJSON(argument, &genericArgument); err != nil {
		return fmt.Errorf("encode the argument of %s.%s: %w", module, function, err)
	}
	state := gopherlua.NewState(gopherlua.Options{SkipOpenLibs: true})
	defer state.Close()
	gopherlua.OpenBase(state)
	gopherlua.OpenMath(state)
	if err := state.DoString(LoadModule(module)); err != nil {
		return fmt.Errorf("load %s: %w", module, err)
	}
	call := gopherlua.P{Fn: state.GetField(state.Get(-1), function), NRet: 1, Protect: true}
	if err := state.CallByParam(call, toLuaValue(state, genericArgument)); err != nil {
		return fmt.Errorf("call %s.%s: %w", module, function, err)
	}
	if err := convertViaJSON(convertLuaValue(state.Get(-1)), result); err != nil {
		return fmt.Errorf("decode the result of %s.%s: %w", module, function, err)
	}
	return nil
}

func convertViaJSON(source, destination any) error {
	encodedJSON, err := json.Marshal(source)
	if err != nil {
		return err
	}
	return json.Unmarshal(encodedJSON, destination)
}

// toLuaValue converts a value that json.Unmarshal has stored in an any.
func toLuaValue(state *gopherlua.LState, value any) gopherlua.LValue {
	switch value := value.(type) {
	case bool:
		return gopherlua.LBool(value)
	case float64:
		return gopherlua.LNumber(value)
	case string:
		return gopherlua.LString(value)
	case []any:
		table := state.CreateTable(len(value), 0)
		for i, element := range value {
			table.RawSetInt(i+1, toLuaValue(state, element))
		}
		return table
	case map[string]any:
		table := state.CreateTable(0, len(value))
		for name, field := range value {
			table.RawSetString(name, toLuaValue(state, field))
		}
		return table
	}
	return gopherlua.LNil
}

func convertLuaValue(value gopherlua.LValue) any {
	switch value := value.(type) {
	case gopherlua.LBool:
		return bool(value)
	case gopherlua.LNumber:
		return float64(value)
	case gopherlua.LString:
		return string(value)
	case *gopherlua.LTable:
		return convertLuaTable(value)
	}
	return nil
}

func convertLuaTable(table *gopherlua.LTable) any {
	if table.Len() > 0 {
		elements := make([]any, table.Len())
		for i := range elements {
			elements[i] = convertLuaValue(table.RawGetInt(i + 1))
		}
		return elements
	}
	fields := map[string]any{}
	table.ForEach(func(name, field gopherlua.LValue) { fields[name.String()] = convertLuaValue(field) })
	if len(fields) == 0 {
		return nil
	}
	return fields
}
