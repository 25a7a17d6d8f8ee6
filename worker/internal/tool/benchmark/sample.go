package benchmark

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"seckill/worker/internal/tool/loadgen"
)

const ceilingName = "ceiling"

// sample is one figure of one round. Samples of the same name make one row of the report.
type sample struct {
	name  string
	value float64
	unit  string
	p99   time.Duration
	// cpu is microseconds per request, by process group.
	cpu map[string]float64
	// reference, if set, names the sample of the same round that is the denominator of ratio.
	reference string
	ratio     float64
	target    target
}

// target bounds a sample's ratio, or its value if it has no reference. A zero floor or goal is unset.
type target struct {
	floorValue, targetValue float64
	isUpperBound            bool
}

func newMinimumTarget(floorValue, targetValue float64) target {
	return target{floorValue: floorValue, targetValue: targetValue}
}

func newMaximumTarget(limit float64) target { return target{floorValue: limit, isUpperBound: true} }

func (t target) formatVerdict(metric float64) string {
	switch {
	case t.floorValue == 0:
		return ""
	case t.isUpperBound && metric > t.floorValue, !t.isUpperBound && metric < t.floorValue:
		return "**missed**"
	case t.targetValue > 0 && metric >= t.targetValue:
		return "goal met"
	case t.targetValue > 0:
		return "floor met"
	}
	return "met"
}

func newResponseSample(name string, result *loadgen.Result, cpu map[string]float64) sample {
	return sample{
		name: name, value: result.GetRate(), unit: "responses/s", p99: result.Latencies.GetPercentile(99), cpu: cpu,
	}
}

func (s sample) compareWith(reference sample, t target) sample {
	s.reference, s.ratio, s.target = reference.name, s.value/reference.value, t
	return s
}

func (s sample) String() string {
	text := fmt.Sprintf("%s: %s %s", s.name, formatNumber(s.value), s.unit)
	if s.reference != "" {
		text += fmt.Sprintf(", %.2f of %s", s.ratio, s.reference)
	}
	return text
}

// series holds the samples of one name, one per round.
type series []sample

// groupBySeries groups samples by name, in the order in which the names first occur.
func groupBySeries(samples []sample) []series {
	var allSeries []series
	for _, result := range samples {
		i := slices.IndexFunc(allSeries, func(rounds series) bool { return rounds[0].name == result.name })
		if i < 0 {
			i, allSeries = len(allSeries), append(allSeries, nil)
		}
		allSeries[i] = append(allSeries[i], result)
	}
	return allSeries
}

// getRange returns the lowest, the median and the highest of one figure over the rounds.
func (rounds series) getRange(getMetric func(sample) float64) (minValue, median, maxValue float64) {
	values := make([]float64, len(rounds))
	for i, result := range rounds {
		values[i] = getMetric(result)
	}
	slices.Sort(values)
	lastIndex := len(values) - 1
	return values[0], (values[lastIndex/2] + values[(lastIndex+1)/2]) / 2, values[lastIndex]
}

func (rounds series) getMedian(getMetric func(sample) float64) float64 {
	_, median, _ := rounds.getRange(getMetric)
	return median
}

func toMilliseconds(duration time.Duration) float64 { return duration.Seconds() * 1000 }

func formatInteger(number int) string {
	return message.NewPrinter(language.English).Sprintf("%d", number)
}

// formatNumber formats values below 100 with one decimal, and others as integers.
func formatNumber(value float64) string {
	if value < 100 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0")
	}
	return formatInteger(int(value + 0.5))
}
