package wire

import (
	"bytes"
	"strings"
)

// ExtractClaimIDs returns the space-separated order ids in claim messages, without decoding the other fields. A buyer
// id cannot match the "ids" key, because its quotes are escaped.
func ExtractClaimIDs(messages []byte) (ids string, count int) {
	var builder strings.Builder
	for {
		_, remainder, isFound := bytes.Cut(messages, []byte(`"ids":[`))
		if !isFound {
			return strings.TrimSpace(builder.String()), count
		}
		var column []byte
		column, messages, _ = bytes.Cut(remainder, []byte("]"))
		builder.Grow(len(column))
		for id := range bytes.SplitSeq(column, []byte(",")) {
			builder.Write(bytes.Trim(id, `"`))
			builder.WriteByte(' ')
			count++
		}
	}
}
