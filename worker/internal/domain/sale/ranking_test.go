package sale

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
)

func readVectors(t *testing.T) (vectors []struct {
	File    DrawFile
	Ranking []OrderID
},
) {
	t.Helper()
	text, err := os.ReadFile("../../../../docs/draw-vectors.json")
	if err == nil {
		err = json.Unmarshal(text, &vectors)
	}
	if err != nil || len(vectors) == 0 {
		t.Fatal(err)
	}
	return vectors
}

func TestPublishedVectorsPassVerification(t *testing.T) {
	for _, vector := range readVectors(t) {
		if ranking, err := vector.File.VerifyRanking(); err != nil || !slices.Equal(ranking, vector.Ranking) {
			t.Errorf("%s: %v, %v", vector.File.Sale, ranking, err)
		}
	}
}

func TestVerifyRankingRejectsModifiedFile(t *testing.T) {
	for name, mutateFile := range map[string]func(*DrawFile){
		"sale":    func(file *DrawFile) { file.Sale += "x" },
		"secret":  func(file *DrawFile) { file.Secret += "0" },
		"beacon":  func(file *DrawFile) { file.Beacon += " " },
		"value":   func(file *DrawFile) { file.Value += "1" },
		"method":  func(file *DrawFile) { file.Method = "" },
		"dropped": func(file *DrawFile) { file.Entries = file.Entries[1:] },
		"duplicate": func(file *DrawFile) {
			file.Entries = append(file.Entries, file.Entries[len(file.Entries)-1])
			file.EntriesHash = hashIDs(file.Entries)
			draw := Draw{Secret: file.Secret, EntriesHash: file.EntriesHash, Value: file.Value}
			file.RankingHash = hashIDs(draw.RankEntries(file.Sale, file.Entries))
		},
	} {
		file := readVectors(t)[2].File
		mutateFile(&file)
		if _, err := file.VerifyRanking(); err == nil {
			t.Errorf("VerifyRanking accepted a file with the modification %q", name)
		}
	}
}

// Ids are sorted by arrival time, so this also shows that the rank is independent of the arrival order.
func TestRankingsAreUniformlyDistributed(t *testing.T) {
	entries := []OrderID{{5: 1}, {5: 2}, {5: 3}, {5: 4}, {5: 5}}
	const permutationCount, expected = 120, 500
	frequencies := map[[5]OrderID]float64{}
	for i := range permutationCount * expected {
		frequencies[[5]OrderID(Draw{Secret: fmt.Sprint(i)}.RankEntries("sale", entries))]++
	}
	chiSquare := 0.0
	for _, count := range frequencies {
		chiSquare += (count - expected) * (count - expected) / expected
	}
	// The bounds are the 0.1% and 99.9% quantiles for 119 degrees of freedom.
	if len(frequencies) != permutationCount || chiSquare < 77 || chiSquare > 172 {
		t.Errorf("%d rankings, chi-square %.1f", len(frequencies), chiSquare)
	}
}
