package spelling

import "testing"

func TestMeasureDistanceCountsEditsSymmetrically(t *testing.T) {
	for pair, expected := range map[[2]string]int{
		{"", ""}:              0,
		{"stock", "stock"}:    0,
		{"", "stock"}:         5,
		{"stock", "stocks"}:   1,
		{"price", "prize"}:    1,
		{"title", "titel"}:    1,
		{"kitten", "sitting"}: 3,
		{"ca", "abc"}:         3, // a transposed pair is not edited again
	} {
		forwardDistance, backwardDistance := MeasureDistance(pair[0], pair[1]), MeasureDistance(pair[1], pair[0])
		if forwardDistance != expected || backwardDistance != expected {
			t.Errorf("%q: expected %d, got %d and, reversed, %d", pair, expected, forwardDistance, backwardDistance)
		}
	}
}
