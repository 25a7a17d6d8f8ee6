// Package lua embeds the code that runs in nginx and in Redis, and the contract that it shares with Go.
package lua

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Files are the sources. The modules "a.b" and "contract.b" are a/b.lua and contract/b.json.
//
//go:embed contract edge redis shared
var Files embed.FS

// Problem is one type of error response.
type Problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	// Retry is true if the response has a Retry-After header.
	Retry bool `json:"retry"`
}

// Problems maps each error code to its Problem.
var Problems = mustDecodeContract[map[string]Problem]("problems")

// Tiers are the names of the load-shedding tiers, in ascending order of load.
var Tiers = mustDecodeContract[[]string]("tiers")

// Wire is the layout of Redis keys, records and messages.
var Wire = mustDecodeContract[struct {
	Version int `json:"version"`
	// ProjectionVersion changes with the layout or meaning of projected data. Data of another version is rebuilt.
	ProjectionVersion int `json:"projection_version"`
	Keys              struct {
		Sale    string `json:"sale"`
		Guard   string `json:"guard"`
		Buyer   string `json:"buyer"`
		Pending string `json:"pending"`
		Log     string `json:"log"`
	} `json:"keys"`
	Entry        []string `json:"entry"`
	CheckoutLine string   `json:"checkout_line"`
	// GroupLinePrefix precedes the key of a waitlist group in its name, which therefore differs from every item id.
	GroupLinePrefix string `json:"group_line_prefix"`
	// PresaleQuotaPrefix precedes a presale's id in the key of the quota that holds its max_units.
	PresaleQuotaPrefix string `json:"presale_quota_prefix"`
}]("wire")

func mustDecodeContract[T any](name string) (value T) {
	if err := json.Unmarshal([]byte(mustReadFile("contract/"+name+".json")), &value); err != nil {
		panic(err)
	}
	return value
}

func mustReadFile(name string) string {
	text, err := Files.ReadFile(name)
	if err != nil {
		panic(err) // the files are embedded, so only a programming error causes this
	}
	return string(text)
}

// LoadModule returns the Lua source of a module. The source of a contract module is a table constructor, because Redis
// evaluates it in every script call, and decoding JSON there is slower.
func LoadModule(name string) string {
	file := strings.ReplaceAll(name, ".", "/")
	if path.Dir(file) == "contract" {
		return "return " + formatLiteral(mustDecodeContract[any](path.Base(file)))
	}
	return mustReadFile(file + ".lua")
}

// formatLiteral returns the Lua expression for a value that json.Unmarshal has stored in an any.
func formatLiteral(value any) string {
	var elements []string
	switch value := value.(type) {
	case nil:
		return "nil"
	case string:
		return strconv.Quote(value)
	case []any:
		for _, element := range value {
			elements = append(elements, formatLiteral(element))
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			elements = append(elements, fmt.Sprintf("[%q] = %s", name, formatLiteral(value[name])))
		}
	default:
		return fmt.Sprint(value)
	}
	return "{" + strings.Join(elements, ", ") + "}"
}

// ListModules returns the base names, without extension, of the modules directly in directory.
func ListModules(directory string) []string {
	entries, err := fs.ReadDir(Files, directory)
	if err != nil {
		panic(err)
	}
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, trimExtension(entry.Name()))
		}
	}
	return names
}

// ListNginxModules returns the full name, such as "edge.lib.json", of every module that nginx can require.
func ListNginxModules() []string {
	var names []string
	for _, directory := range []string{"contract", "shared", "edge"} {
		err := fs.WalkDir(Files, directory, func(file string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names = append(names, strings.ReplaceAll(trimExtension(file), "/", "."))
			}
			return err
		})
		if err != nil {
			panic(err)
		}
	}
	return names
}

func trimExtension(file string) string { return strings.TrimSuffix(file, path.Ext(file)) }

var requireCallPattern = regexp.MustCompile(`require\("([\w.]+)"\)`)

const requirePrelude = `
local modules, loaded = {}, {}
local function require(name)
    loaded[name] = loaded[name] or modules[name]()
    return loaded[name]
end
`

// BundleScript returns redis/NAME.lua with the modules that it requires, since Redis has no require. Every call of the
// script evaluates a module anew, at its first require, so a module that few calls need is required where it is used.
func BundleScript(name string) string {
	shebang, body, _ := strings.Cut(mustReadFile("redis/"+name+".lua"), "\n")
	var bundle strings.Builder
	bundle.WriteString(shebang + requirePrelude)
	inlineRequiredModules(&bundle, body, map[string]bool{})
	return bundle.String() + body
}

func inlineRequiredModules(bundle *strings.Builder, source string, isInlined map[string]bool) {
	for _, call := range requireCallPattern.FindAllStringSubmatch(source, -1) {
		if name := call[1]; !isInlined[name] {
			isInlined[name] = true
			module := LoadModule(name)
			inlineRequiredModules(bundle, module, isInlined)
			fmt.Fprintf(bundle, "modules[%q] = function()\n%s\nend\n", name, module)
		}
	}
}
