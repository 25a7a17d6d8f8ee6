package salefile

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var booleanLiterals = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// describeExpectedValue returns what a boolean or integer field takes, and "" for a field of any other type.
func describeExpectedValue(fieldType reflect.Type) string {
	switch fieldType.Kind() {
	case reflect.Pointer:
		return describeExpectedValue(fieldType.Elem())
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	default:
		return ""
	}
}

// setScalar parses text according to the type of target, and ignores the type that YAML would infer.
func setScalar(target reflect.Value, text string) error {
	trimmedText := strings.TrimSpace(text)
	switch target.Kind() {
	case reflect.String:
		target.SetString(text)
	case reflect.Bool:
		value, isKnown := booleanLiterals[strings.ToLower(trimmedText)]
		if !isKnown {
			return fmt.Errorf("must be true or false, not %.40q", text)
		}
		target.SetBool(value)
	case reflect.Int, reflect.Int64:
		value, err := strconv.ParseInt(strings.TrimSuffix(trimmedText, ".0"), 10, 64)
		if err != nil {
			return fmt.Errorf("must be a whole number, in digits only, not %.40q", text)
		}
		target.SetInt(value)
	default:
		value, err := ParseTime(trimmedText)
		if err != nil {
			return err
		}
		target.Set(reflect.ValueOf(value))
	}
	return nil
}

const maxOffsetSeconds = 14 * 3600

// timePattern matches only dates that start with the year, because the month in 01/03/2027 depends on the locale.
var timePattern = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)` +
	`(?:(?:T| +)(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)?)? *(Z|UTC|GMT)? *(?:([+-])(\d\d?)(?::?(\d\d))?)?$`)

// ParseTime parses a timestamp with a date, a time of day and a UTC offset.
func ParseTime(text string) (time.Time, error) {
	submatches := timePattern.FindStringSubmatch(strings.ToUpper(text))
	if submatches == nil {
		return time.Time{}, fmt.Errorf("%.40q is not a time; write it like 2027-03-01T12:00:00+08:00", text)
	}
	localTime := fmt.Sprintf("%s-%02s-%02sT%02s:%02s%s",
		submatches[1], submatches[2], submatches[3], submatches[4], submatches[5], cmp.Or(submatches[6], ":00"))
	hour, zone, sign := submatches[4], submatches[7], submatches[8]
	offset := "Z"
	switch {
	case hour == "" || zone+sign == "":
		return time.Time{}, fmt.Errorf(
			"%.40q has no offset from UTC after its time of day; write %sZ for UTC, or for example %[2]s+08:00",
			text, localTime)
	case sign != "":
		offset = fmt.Sprintf("%s%02s:%02s", sign, submatches[9], submatches[10])
	}
	value, err := time.Parse(time.RFC3339, localTime+offset)
	if _, offsetSeconds := value.Zone(); err != nil || max(offsetSeconds, -offsetSeconds) > maxOffsetSeconds {
		return time.Time{}, fmt.Errorf("%.40q has a date, time or offset that is out of range", text)
	}
	return value, nil
}
