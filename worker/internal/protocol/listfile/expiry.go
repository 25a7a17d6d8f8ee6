package listfile

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"seckill/worker/internal/domain/sale"
)

func combineWithTimeLayouts(dates ...string) (layouts []string) {
	for _, date := range dates {
		for _, timeLayout := range []string{"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", " 3:04 PM", " 3:04:05 PM"} {
			layouts = append(layouts, date+timeLayout)
		}
	}
	return layouts
}

var (
	dayFirstLayouts   = combineWithTimeLayouts("2/1/2006", "2-1-2006")
	monthFirstLayouts = combineWithTimeLayouts("1/2/2006", "1-2-2006")
)

var unambiguousLayouts = func() []string {
	layouts := append([]string{time.RFC3339, time.RFC1123Z}, combineWithTimeLayouts(
		"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "20060102",
		"2006年1月2日", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006")...)
	for _, timeLayout := range []string{" 15:04", " 15:04:05", "T15:04", "T15:04:05"} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
			layouts = append(layouts, "2006-1-2"+timeLayout+zone)
		}
	}
	return layouts
}()

var yearPattern = regexp.MustCompile(`\d{4}`)

// ParseExpiry parses a date or a timestamp, in location unless it has an offset. An empty cell or a word such as
// "never" results in the zero time.
func ParseExpiry(cell string, location *time.Location) (time.Time, error) {
	if cell == "" {
		return time.Time{}, nil
	}
	cell = strings.ToUpper(sale.NormalizeText(cell))
	if dateText, isUTC := strings.CutSuffix(cell, " UTC"); isUTC {
		cell, location = dateText, time.UTC
	}
	switch cell {
	case "", "-", "NEVER", "NONE", "NULL", "N/A", "NA", "永久":
		return time.Time{}, nil
	}
	if yearPattern.MatchString(cell) {
		if parsedTime := parseTime(cell, unambiguousLayouts, location); !parsedTime.IsZero() {
			return parsedTime, nil
		}
		dayFirstTime := parseTime(cell, dayFirstLayouts, location)
		monthFirstTime := parseTime(cell, monthFirstLayouts, location)
		if !dayFirstTime.IsZero() && !monthFirstTime.IsZero() && !dayFirstTime.Equal(monthFirstTime) {
			return time.Time{}, fmt.Errorf("expiry %q may have the day or the month first; write it as 2027-03-01", cell)
		}
		if parsedTime := cmp.Or(dayFirstTime, monthFirstTime); !parsedTime.IsZero() {
			return parsedTime, nil
		}
	}
	return time.Time{}, fmt.Errorf("expiry %.40q is not a date; write it as 2027-03-01 or 2027-03-01T12:00:00+08:00", cell)
}

func parseTime(text string, layouts []string, location *time.Location) time.Time {
	for _, layout := range layouts {
		if parsedTime, err := time.ParseInLocation(layout, text, location); err == nil {
			return parsedTime
		}
	}
	return time.Time{}
}
