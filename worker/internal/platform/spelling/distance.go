// Package spelling computes edit distances, for suggesting corrections to misspelt names.
package spelling

// MeasureDistance returns the number of byte insertions, deletions, substitutions and adjacent transpositions
// that turn a into b (the optimal string alignment distance).
func MeasureDistance(a, b string) int {
	distances := make([][]int, len(a)+1)
	for i := range distances {
		distances[i] = make([]int, len(b)+1)
		for j := range distances[i] {
			if i == 0 || j == 0 {
				distances[i][j] = i + j
				continue
			}
			substitution := distances[i-1][j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			distances[i][j] = min(substitution, distances[i-1][j]+1, distances[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				distances[i][j] = min(distances[i][j], distances[i-2][j-2]+1)
			}
		}
	}
	return distances[len(a)][len(b)]
}
