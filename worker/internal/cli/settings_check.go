package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"seckill/worker/internal/platform/spelling"
)

const settingPrefix = "SECKILL_"

var (
	// kubernetesVariablePattern matches the variables that Kubernetes injects for each Service.
	kubernetesVariablePattern = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_\w+)?)$`)
	unitSuffixPattern         = regexp.MustCompile(`_(MS|MILLIS|S|SECS?|SECONDS|MINUTES)$`)
	synonymReplacer           = strings.NewReplacer("_DSN", "_URL", "_URI", "_URL", "RABBITMQ", "AMQP")
	// scriptVariablePattern matches generic names that operators' scripts use, each of which is part of a setting's.
	scriptVariablePattern = regexp.MustCompile(`^SECKILL_(DIR|URL|TOKEN|EDGE|ADMIN|INTAKE|CONSUMER)$`)
)

func isSettingFlag(flag *kong.Flag) bool { return len(flag.Envs) > 0 }

// listSettingFlags returns the flags of all commands that have an environment variable.
func listSettingFlags(application *kong.Application) (flags []*kong.Flag) {
	_ = kong.Visit(application, func(node kong.Visitable, next kong.Next) error {
		if flag, isFlag := node.(*kong.Flag); isFlag && isSettingFlag(flag) {
			flags = append(flags, flag)
		}
		return next(nil)
	})
	return flags
}

// listSettingNames returns the SECKILL_* environment variables that any command reads.
func listSettingNames(application *kong.Application) (names []string) {
	for _, flag := range listSettingFlags(application) {
		names = append(names, flag.Envs...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, settingPrefix) })
}

// checkSettingNames returns an error for each non-empty variable whose name is a likely typo of a setting's, or
// a part of one. Other unknown names are allowed, because Kubernetes and the operator's scripts use the same prefix.
func checkSettingNames(environment, settingNames []string) error {
	var errs []error
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		if value == "" || slices.Contains(settingNames, name) || kubernetesVariablePattern.MatchString(name) {
			continue
		}
		suggestion := suggestSettingName(strings.ToUpper(name), settingNames)
		if suggestion == "" {
			suggestion = strings.Join(listSettingsWithWords(strings.ToUpper(name), settingNames), " or ")
		}
		if suggestion != "" {
			errs = append(errs, fmt.Errorf("%s is not a setting; did you mean %s?", quoteIfUnprintable(name), suggestion))
		}
	}
	return errors.Join(errs...)
}

// suggestSettingName returns the closest setting of which name is a likely typo, or "".
func suggestSettingName(name string, settingNames []string) (suggestion string) {
	minDistance := 0
	for _, setting := range settingNames {
		distance := spelling.MeasureDistance(name, setting)
		if isLikelyTypo(name, setting, distance) && (suggestion == "" || distance < minDistance) {
			suggestion, minDistance = setting, distance
		}
	}
	return suggestion
}

// listSettingsWithWords returns the distinct settings that have every word of name, sorted.
func listSettingsWithWords(name string, settingNames []string) (matches []string) {
	if !strings.HasPrefix(name, settingPrefix) || scriptVariablePattern.MatchString(name) {
		return nil
	}
	for _, setting := range settingNames {
		isMissing := func(word string) bool { return !slices.Contains(strings.Split(setting, "_"), word) }
		if !slices.ContainsFunc(strings.Split(name, "_"), isMissing) {
			matches = append(matches, setting)
		}
	}
	slices.Sort(matches)
	return slices.Compact(matches)
}

// isLikelyTypo accepts one edit for every five characters after the prefix, an abbreviated last word, reordered words,
// a synonym, and an added unit.
func isLikelyTypo(name, setting string, distance int) bool {
	const charactersPerEdit, minAbbreviationLength = 5, 3
	maxDistance := max(1, (len(setting)-len(settingPrefix))/charactersPerEdit)
	if !strings.HasPrefix(name, settingPrefix) {
		return distance <= 1
	}
	lastWordIndex := strings.LastIndexByte(setting, '_') + 1
	isAbbreviation := strings.HasPrefix(setting, name) && len(name) >= lastWordIndex+minAbbreviationLength
	return distance <= maxDistance || isAbbreviation || slices.Equal(normalizeWords(name), normalizeWords(setting))
}

func normalizeWords(name string) []string {
	name = synonymReplacer.Replace(unitSuffixPattern.ReplaceAllString(name, ""))
	return slices.Sorted(strings.SplitSeq(name, "_"))
}

// maxDurations has the upper bound of each duration setting, by flag name. The bounds reject a number of
// milliseconds that is written with the unit s or m.
var maxDurations = map[string]time.Duration{
	"client-timeout": 10 * time.Minute,
	"warm-up":        10 * time.Minute,
	"buyer-block":    12 * time.Hour,
}

func checkDurations(flags []*kong.Flag) error {
	var errs []error
	for _, flag := range flags {
		maxDuration, isBounded := maxDurations[flag.Name]
		duration, _ := flag.Target.Interface().(time.Duration)
		if isBounded && duration > maxDuration {
			errs = append(errs, fmt.Errorf("%s (--%s) must be at most %s, got %s; the units are ms, s, m (minutes) and h",
				strings.Join(flag.Envs, ", "), flag.Name, maxDuration, duration))
		}
	}
	return errors.Join(errs...)
}
