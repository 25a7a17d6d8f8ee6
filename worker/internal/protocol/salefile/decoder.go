package salefile

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"seckill/worker/internal/domain/sale"
)

const (
	// rootFieldName is the Field of an error that applies to the whole document.
	rootFieldName = "document"
	// Decoding stops after maxErrors errors.
	maxErrors = 50
	// YAML aliases can expand a short text exponentially or recursively; maxValues and maxMergeDepth bound that.
	maxValues     = 1_000_000
	maxMergeDepth = 8
)

// decoder copies a YAML node tree into a struct, and collects the field errors.
type decoder struct {
	fieldErrors sale.ValidationError
	linesByPath map[string]int // line number of each decoded value
	valueCount  int
	// truncations has the text that YAML dropped from each unquoted value; see findTruncations.
	truncations map[*yaml.Node]string
}

func (d *decoder) hasValue(path string) bool { return d.linesByPath[path] > 0 }

// findLine returns the line of the value at path, or of the list entry from which it is missing, or 0.
func (d *decoder) findLine(path string) int {
	entryPath := path[:strings.LastIndex(path, "]")+1]
	if d.hasValue(path) || entryPath == "" {
		return d.linesByPath[path]
	}
	return d.linesByPath[entryPath]
}

// addError records an error for path, unless that field already has one.
func (d *decoder) addError(path, format string, args ...any) {
	field, message := cmp.Or(path, rootFieldName), fmt.Sprintf(format, args...)
	if line := d.findLine(path); line > 1 {
		message += fmt.Sprintf(" (line %d)", line)
	}
	hasSameField := func(fieldError sale.FieldError) bool { return fieldError.Field == field }
	if len(d.fieldErrors) < maxErrors && !slices.ContainsFunc(d.fieldErrors, hasSameField) {
		d.fieldErrors = append(d.fieldErrors, sale.FieldError{Field: field, Message: message})
	}
}

func (d *decoder) isStopped() bool {
	return d.valueCount >= maxValues || len(d.fieldErrors) >= maxErrors
}

// resolveNode resolves an alias. It returns nil if the node is null or decoding has stopped.
func (d *decoder) resolveNode(node *yaml.Node) *yaml.Node {
	d.valueCount++
	if d.valueCount == maxValues {
		d.addError("", "has more than %d values", maxValues)
	}
	node = cmp.Or(node.Alias, node)
	if node.Tag == nullTag || d.isStopped() {
		return nil
	}
	return node
}

func (d *decoder) decodeValue(node *yaml.Node, path string, target reflect.Value) {
	droppedText := d.truncations[cmp.Or(node.Alias, node)]
	if droppedText != "" && target.Kind() == reflect.String && !tokenFieldPattern.MatchString(path) {
		d.linesByPath[path] = node.Line
		d.addError(path, "would lose %.40q, which YAML reads as a comment, anchor or tag; put the value in quotes",
			droppedText)
		return
	}
	// Using the default would, for example, make a sale public although its file has "invite_only:".
	if expectedValue := describeExpectedValue(target.Type()); expectedValue != "" && isEmptyValue(node) {
		d.linesByPath[path] = node.Line
		d.addError(path, "has no value; write %s, or remove the field", expectedValue)
		return
	}
	node = d.resolveNode(node)
	if node == nil {
		return
	}
	d.linesByPath[path] = node.Line
	// A pointer field remains nil if its key is absent or null.
	if target.Kind() == reflect.Pointer {
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		target = target.Elem()
	}
	switch {
	case target.Kind() == reflect.Struct && target.Type() != reflect.TypeFor[time.Time]():
		d.decodeObject(node, path, target, 0)
	case target.Kind() == reflect.Slice:
		d.decodeList(node, path, target)
	case node.Kind != yaml.ScalarNode:
		d.addError(path, "must be a single value; put text that starts with [ or { in quotes")
	default:
		if err := setScalar(target, node.Value); err != nil {
			d.addError(path, "%v", err)
		}
	}
}

func (d *decoder) decodeList(node *yaml.Node, path string, target reflect.Value) {
	if node.Kind == yaml.ScalarNode && target.Type().Elem().Kind() == reflect.String {
		d.addError(path, "must be a list; write [%.80s]", node.Value)
		return
	}
	if node.Kind != yaml.SequenceNode {
		d.addError(path, `must be a list; in YAML each entry starts with "- "`)
		return
	}
	target.SetZero()
	for i := 0; i < len(node.Content) && !d.isStopped(); i++ {
		target.Grow(1)
		target.SetLen(i + 1)
		d.decodeValue(node.Content[i], fmt.Sprintf("%s[%d]", path, i), target.Index(i))
	}
}

func (d *decoder) decodeObject(node *yaml.Node, path string, target reflect.Value, mergeDepth int) {
	if node.Kind != yaml.MappingNode {
		d.addError(path, `must be fields of the form "name: value"`)
		return
	}
	// Merged fields are decoded first, so that the object's own fields override them.
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == "<<" {
			d.decodeMerge(pair[1], path, target, mergeDepth+1)
		}
	}
	fields, seenNames := getFields(target.Type()), map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		d.resolveNode(pair[0]) // counts the key towards maxValues
		if d.isStopped() {
			return
		}
		name := strings.ToLower(strings.TrimSpace(pair[0].Value))
		fieldPath := strings.TrimPrefix(fmt.Sprintf("%s.%.64s", path, name), ".")
		switch {
		case name == "<<":
		case fields[name].Index == nil && node.Style == yaml.FlowStyle && pair[1].Tag == nullTag:
			d.linesByPath[fieldPath] = pair[0].Line
			d.addError(fieldPath, "is not a known field; inside { } a comma ends a value, so put text with a comma in quotes"+
				" and write numbers without one")
		case fields[name].Index == nil:
			d.linesByPath[fieldPath] = pair[0].Line
			d.addError(fieldPath, "is not a known field; %s", suggestField(name, fields))
		case seenNames[name]:
			d.linesByPath[fieldPath] = pair[0].Line
			d.addError(fieldPath, "is given twice")
		case isReadOnly(fields[name]):
			d.linesByPath[fieldPath] = pair[0].Line
		default:
			seenNames[name] = true
			d.decodeValue(pair[1], fieldPath, target.FieldByIndex(fields[name].Index))
		}
	}
}

// decodeMerge decodes the value of YAML's "<<": an object, or a list in which earlier objects take precedence.
func (d *decoder) decodeMerge(node *yaml.Node, path string, target reflect.Value, depth int) {
	node = d.resolveNode(node)
	switch {
	case node == nil:
	case depth > maxMergeDepth:
		d.addError(path, `nests "<<" more than %d deep`, maxMergeDepth)
	case node.Kind == yaml.SequenceNode:
		for i := len(node.Content) - 1; i >= 0 && !d.isStopped(); i-- {
			d.decodeMerge(node.Content[i], path, target, depth+1)
		}
	default:
		d.decodeObject(node, path, target, depth)
	}
}
