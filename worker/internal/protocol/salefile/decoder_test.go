package salefile

import (
	"reflect"
	"testing"
)

func TestPointerFieldIsNilWhenAbsent(t *testing.T) {
	for text, expected := range map[string]*bool{
		`{"code": "A"}`:     nil,
		`{"active": null}`:  nil,
		`{"active": false}`: new(false),
		"active: yes":       new(true),
	} {
		var terms struct {
			Code   string `json:"code"`
			Active *bool  `json:"active"`
		}
		if err := DecodeStruct([]byte(text), &terms); err != nil || !reflect.DeepEqual(terms.Active, expected) {
			t.Errorf("%s: got %v, %v", text, terms.Active, err)
		}
	}
}
