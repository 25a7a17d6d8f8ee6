package sale

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
)

// AnyETag in a Precondition matches every existing resource.
const AnyETag = "*"

// Precondition holds the entity tags of If-Match and If-None-Match. The zero value always passes.
type Precondition struct{ Match, NoneMatch []string }

// CheckETag compares the precondition with the resource's etag, which is "" if the resource does not exist.
func (p Precondition) CheckETag(etag string) error {
	hasMatch := func(tags []string) bool {
		return etag != "" && (slices.Contains(tags, etag) || slices.Contains(tags, AnyETag))
	}
	switch {
	case len(p.Match) > 0 && etag == "":
		return NewError(PreconditionFailed, "If-Match was given, but the resource does not exist")
	case len(p.Match) > 0 && !hasMatch(p.Match):
		return NewError(PreconditionFailed, "the resource has changed since you read it; read it again and repeat the edit")
	case hasMatch(p.NoneMatch):
		return NewError(PreconditionFailed, "If-None-Match was given, but the resource exists")
	}
	return nil
}

// ComputeETag returns an entity tag that depends on the document, but not on the sale's controls or counts.
func (d *Document) ComputeETag() string { return hashToETag(d) }

func hashToETag(value any) string {
	encodedJSON, _ := json.Marshal(value) // documents and coupons always encode
	return fmt.Sprintf(`"%.12x"`, sha256.Sum256(encodedJSON))
}
