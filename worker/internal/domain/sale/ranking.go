package sale

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// DrawMethod identifies the version of the ranking algorithm, which the manual specifies.
const DrawMethod = "seckill-draw-1"

// DrawRecord contains the inputs for verifying a draw, except the list of entries.
type DrawRecord struct {
	Method      string `json:"method"`
	Sale        string `json:"sale"`
	Commitment  string `json:"commitment"`
	Beacon      string `json:"beacon"`
	EntriesHash string `json:"entries_sha256"`
	// Value, Secret and RankingHash are empty until the draw is ranked.
	Value       string `json:"value"`
	Secret      string `json:"secret"`
	RankingHash string `json:"ranking_sha256"`
}

// DrawFile is the document that is published once the list of entries is frozen.
type DrawFile struct {
	DrawRecord
	Entries []OrderID `json:"entries"`
}

// GetDrawRecord returns the fields of the sale's draw that may be published at its current stage.
func (s *Sale) GetDrawRecord() (DrawRecord, error) {
	if s.Draw.Stage == DrawOpen {
		return DrawRecord{}, NewError(NotFound, "sale %s has no draw, or its entries are still open", s.ID)
	}
	record := DrawRecord{
		Method: DrawMethod, Sale: s.ID, Commitment: computeCommitment(s.ID, s.Draw.Secret, s.DrawBeacon),
		Beacon: s.DrawBeacon, EntriesHash: s.Draw.EntriesHash,
	}
	if s.Draw.Stage >= DrawRanked {
		record.Value, record.Secret, record.RankingHash = s.Draw.Value, s.Draw.Secret, s.Draw.RankingHash
	}
	return record, nil
}

func hashLines(lines ...string) [sha256.Size]byte {
	return sha256.Sum256([]byte(DrawMethod + "\n" + strings.Join(lines, "\n")))
}

func computeCommitment(saleID, secret, beacon string) string {
	return fmt.Sprintf("%x", hashLines("commitment", saleID, secret, beacon))
}

func hashIDs(ids []OrderID) string {
	hash := sha256.New()
	for i := range ids {
		hash.Write(ids[i][:])
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Compare orders ids bytewise, and therefore by creation time.
func (id OrderID) Compare(otherID OrderID) int { return bytes.Compare(id[:], otherID[:]) }

// RankEntries returns entries sorted by ascending score.
func (d Draw) RankEntries(saleID string, entries []OrderID) []OrderID {
	seed := hashLines("seed", saleID, d.Secret, d.EntriesHash, d.Value)
	computeScore := func(index int) []byte {
		var input [len(seed) + len(OrderID{})]byte
		copy(input[copy(input[:], seed[:]):], entries[index][:])
		digest := sha256.Sum256(input[:])
		return digest[:]
	}
	// Only the first 8 bytes of each score are stored. The full score is recomputed to break a tie.
	type scoredEntry struct {
		scorePrefix uint64
		index       int
	}
	scores := make([]scoredEntry, len(entries))
	for i := range entries {
		scores[i] = scoredEntry{binary.BigEndian.Uint64(computeScore(i)), i}
	}
	slices.SortFunc(scores, func(a, b scoredEntry) int {
		if a.scorePrefix != b.scorePrefix {
			return cmp.Compare(a.scorePrefix, b.scorePrefix)
		}
		return bytes.Compare(computeScore(a.index), computeScore(b.index))
	})
	ranking := make([]OrderID, len(entries))
	for i, entry := range scores {
		ranking[i] = entries[entry.index]
	}
	return ranking
}

// VerifyRanking recomputes the ranking, and returns it if all hashes in the file match.
func (f *DrawFile) VerifyRanking() ([]OrderID, error) {
	for i := 1; i < len(f.Entries); i++ {
		if f.Entries[i-1].Compare(f.Entries[i]) >= 0 {
			return nil, fmt.Errorf("entry %s is out of order or listed twice", f.Entries[i])
		}
	}
	switch {
	case f.Method != DrawMethod:
		return nil, fmt.Errorf("the method is %q, but only %q is supported", f.Method, DrawMethod)
	case hashIDs(f.Entries) != f.EntriesHash:
		return nil, errors.New("the entries do not match entries_sha256")
	case f.Secret == "":
		return nil, errors.New("the list is valid, but the draw has not been ranked yet; fetch the file again later")
	case computeCommitment(f.Sale, f.Secret, f.Beacon) != f.Commitment:
		return nil, errors.New("the sale, secret and beacon do not match the commitment")
	case (f.Beacon == "") != (f.Value == ""):
		return nil, errors.New("a value must be given if, and only if, a beacon is named")
	}
	ranking := Draw{Secret: f.Secret, EntriesHash: f.EntriesHash, Value: f.Value}.RankEntries(f.Sale, f.Entries)
	if hashIDs(ranking) != f.RankingHash {
		return nil, errors.New("the recomputed ranking does not match ranking_sha256")
	}
	return ranking, nil
}
