package cli

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var shouldUpdate = flag.Bool("update", false, "rewrite the generated pages in docs/reference")

const (
	referenceDirectory = "../../../docs/reference"
	updateCommand      = "go test ./worker/internal/cli -run Reference -update"
	generatedNotice    = "<!-- Generated from worker/internal/cli by `" + updateCommand + "`. Do not edit. -->\n"
	// A flag that at least minSharedFlagUses commands have is described once, not under each command.
	minSharedFlagUses = 3
)

const commandsIntroduction = `# Command reference

` + "`seckill COMMAND --help`" + ` adds examples and exit statuses. Each [setting](settings.md) that a command reads
is also a flag, and is not repeated here. ` + "`seckill --version`" + ` prints the version.
`

const settingsIntroduction = `# Settings reference

Each setting is an environment variable and a flag, which takes precedence. An invalid value stops the process with a
message that names the setting. Durations need a unit: ` + "`ms`, `s`, `m` or `h`" + `.
Secrets have no default; generate them with ` + "`openssl rand -hex 32`" + `.

*API clients* are the [commands](cli.md) that call the admin API. The commands that manage sales read missing addresses
and secrets from the ` + "`env` file of a running `seckill up`, in `--dir`" + `.

| setting and flag | read by | default | meaning |
|---|---|---|---|
`

func TestReferencePagesAreCurrent(t *testing.T) {
	model := newParser(t.Context(), &commonFlags{}).Model
	for name, expected := range map[string]string{
		"cli.md":      renderCommandReference(model),
		"settings.md": renderSettingsReference(model),
	} {
		path := filepath.Join(referenceDirectory, name)
		if *shouldUpdate {
			if err := os.WriteFile(path, []byte(expected), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		actual, err := os.ReadFile(path)
		if err != nil || string(actual) != expected {
			t.Errorf("docs/reference/%s is outdated (read error: %v); run `%s`", name, err, updateCommand)
		}
	}
}

func TestSettingHelpHasNoUnusedEntries(t *testing.T) {
	names := listSettingNames(newParser(t.Context(), &commonFlags{}).Model)
	for name := range settingHelp {
		if !slices.Contains(names, name) {
			t.Errorf("settingHelp describes %s, which no command reads", name)
		}
	}
}

func renderCommandReference(model *kong.Application) string {
	var page strings.Builder
	page.WriteString(generatedNotice + commandsIntroduction + "\n## Shared flags\n\n")
	sharedFlags := findSharedFlags(model)
	for _, description := range slices.Sorted(maps.Keys(sharedFlags)) {
		page.WriteString(description)
	}
	for _, group := range []string{groupRun, groupSales} {
		fmt.Fprintf(&page, "\n## %s\n", strings.TrimSuffix(group, ":"))
		for _, command := range model.Leaves(true) {
			if command.ClosestGroup().Key == group {
				page.WriteString(renderCommand(command, sharedFlags))
			}
		}
	}
	return page.String()
}

// findSharedFlags returns the set of descriptions of the flags that at least minSharedFlagUses commands have.
func findSharedFlags(model *kong.Application) map[string]bool {
	useCounts, sharedFlags := map[string]int{}, map[string]bool{}
	for _, command := range model.Leaves(true) {
		for _, commandFlag := range slices.DeleteFunc(slices.Clone(command.Flags), isSettingFlag) {
			description := describeFlag(commandFlag)
			useCounts[description]++
			if useCounts[description] >= minSharedFlagUses {
				sharedFlags[description] = true
			}
		}
	}
	return sharedFlags
}

// idArgumentNames lists the positional arguments that are plain IDs, and need no description.
var idArgumentNames = []string{"sale", "order", "buyer", "item", "code"}

func renderCommand(command *kong.Node, sharedFlags map[string]bool) string {
	usage := []string{command.FullPath()}
	var parameters strings.Builder
	for _, argument := range command.Positional {
		usage = append(usage, argument.Summary())
		if !slices.Contains(idArgumentNames, argument.Name) {
			fmt.Fprintf(&parameters, "- `<%s>`: %s\n", argument.Name, formatMarkdown(argument.Help))
		}
	}
	for _, commandFlag := range slices.DeleteFunc(slices.Clone(command.Flags), isSettingFlag) {
		description := describeFlag(commandFlag)
		if sharedFlags[description] {
			usage = append(usage, "[--"+commandFlag.Name+"]")
		} else {
			parameters.WriteString(description)
		}
	}
	section := fmt.Sprintf("\n### %s\n\n`%s`\n\n", command.Path(), strings.Join(usage, " "))
	section += formatMarkdown(command.Help) + "\n"
	if parameters.Len() > 0 {
		section += "\n" + parameters.String()
	}
	return section
}

// describeFlag returns a Markdown list item.
func describeFlag(commandFlag *kong.Flag) string {
	syntax, help := commandFlag.String(), formatMarkdown(commandFlag.Help)
	if commandFlag.Tag.Negatable != "" {
		syntax = "--[no-]" + commandFlag.Name
	}
	if commandFlag.Default != "" {
		syntax = "--" + commandFlag.Name + "=" + cmp.Or(commandFlag.PlaceHolder, "VALUE")
		help += " Default: `" + commandFlag.Default + "`."
	}
	if commandFlag.Required && len(commandFlag.Xor) == 0 {
		help += " Required."
	}
	return fmt.Sprintf("- `%s`: %s\n", syntax, help)
}

// settingUsage is how the commands use one setting.
type settingUsage struct {
	flagName, defaultValue string
	readers                []string
}

func renderSettingsReference(model *kong.Application) string {
	usages := map[string]*settingUsage{}
	for _, command := range append([]*kong.Node{model.Node}, model.Leaves(true)...) {
		for _, setting := range command.Flags {
			if !isSettingFlag(setting) {
				continue
			}
			usage := cmp.Or(usages[setting.Envs[0]], &settingUsage{flagName: setting.Name})
			usage.defaultValue = cmp.Or(usage.defaultValue, formatDefault(setting))
			usage.readers = append(usage.readers, getReaderName(command, setting))
			usages[setting.Envs[0]] = usage
		}
	}
	var page strings.Builder
	page.WriteString(generatedNotice + settingsIntroduction)
	for _, name := range slices.Sorted(maps.Keys(usages)) {
		usage := usages[name]
		readers := strings.Join(slices.Compact(slices.Sorted(slices.Values(usage.readers))), ", ")
		fmt.Fprintf(&page, "| `%s`<br>`--%s` | %s | %s | %s |\n",
			name, usage.flagName, readers, usage.defaultValue, formatMarkdown(settingHelp[name]))
	}
	return page.String()
}

func formatDefault(setting *kong.Flag) string {
	switch {
	case setting.Required:
		return "required"
	case setting.Default != "":
		return "`" + setting.Default + "`"
	}
	return ""
}

func getReaderName(command *kong.Node, setting *kong.Flag) string {
	isClientSetting := slices.Contains([]string{"admin-url", "admin-token", "operator"}, setting.Name)
	switch {
	case command.Parent == nil:
		return "all"
	case command.ClosestGroup().Key == groupRun:
		return command.Path()
	case isClientSetting:
		return "API clients"
	}
	return "`" + command.Path() + "`"
}

var (
	quotedCommandPattern = regexp.MustCompile(`(^| )'([^']+)'`)
	// literalPattern matches flags, and words with a character that occurs only in URLs, paths and identifiers.
	literalPattern = regexp.MustCompile(`--[a-z-]+|\S*[_=@]\S*[\w/]|\w+://\S*[\w/]|\w+_`)
)

// formatMarkdown marks the literals and the 'quoted' commands of a help text as code.
func formatMarkdown(help string) string {
	return quotedCommandPattern.ReplaceAllString(literalPattern.ReplaceAllString(help, "`$0`"), "$1`$2`")
}
