package salefile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"seckill/worker/internal/platform/spelling"
)

var fieldsByType sync.Map

// getFields returns a struct's fields by their JSON names.
func getFields(structType reflect.Type) map[string]reflect.StructField {
	if cachedFields, ok := fieldsByType.Load(structType); ok {
		return cachedFields.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(structType) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field
		}
	}
	fieldsByType.Store(structType, fields)
	return fields
}

// isReadOnly reports whether field occurs only in responses. Its value is skipped, so that a response is a valid
// request.
func isReadOnly(field reflect.StructField) bool { return field.Tag.Get("readonly") != "" }

// suggestField returns a hint with the known field closest to name, or with all known fields if none is close.
func suggestField(name string, fields map[string]reflect.StructField) string {
	knownNames := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool {
		return isReadOnly(fields[name])
	})
	const maxNameBytes = 64
	name = name[:min(len(name), maxNameBytes)]
	bestName, minDistance := "", len(name)/3+2
	for _, candidate := range knownNames {
		distance := spelling.MeasureDistance(name, candidate)
		if len(name) >= 4 && strings.HasPrefix(candidate, name) {
			distance = 1
		}
		if distance < minDistance {
			bestName, minDistance = candidate, distance
		}
	}
	if bestName == "" {
		return "the fields are " + strings.Join(knownNames, ", ")
	}
	return fmt.Sprintf("did you mean %q?", bestName)
}
