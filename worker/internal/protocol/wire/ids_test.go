package wire

import "testing"

func TestExtractClaimIDsReadsAllMessagesAndIgnoresBuyerText(t *testing.T) {
	messages := `{"buyers":["\"ids\":[\"x\"]"],"ids":["a1"]}` + "\n" + `{"ids":["b2","c3"],"buyers":["ids","]"]}`
	if ids, count := ExtractClaimIDs([]byte(messages)); ids != "a1 b2 c3" || count != 3 {
		t.Errorf("got %d ids: %q", count, ids)
	}
}
