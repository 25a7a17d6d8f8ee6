package sale

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

var planTime = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

// generateDocument uses few distinct values, so that two results often share fields and items.
func generateDocument(random *rand.Rand) *Document {
	doc := NewDocument()
	doc.OpensAt, doc.ClosesAt = planTime, planTime.Add(time.Duration(1+random.IntN(2))*time.Hour)
	doc.Description = []string{"", "first", "second"}[random.IntN(3)]
	doc.Captcha, doc.MaxOpenHolds = random.IntN(2) == 0, random.IntN(2)
	for _, index := range random.Perm(3)[:1+random.IntN(3)] {
		item := Item{ID: fmt.Sprint("item", index), Price: "1", Stock: new(random.IntN(2))}
		if random.IntN(3) == 0 {
			item.Waves = []Wave{{At: planTime, Stock: 1 + random.IntN(2)}}
		}
		doc.Items = append(doc.Items, item)
	}
	return &doc
}

// listExpectedFields compares the fields that generateDocument varies, without their JSON encoding.
func listExpectedFields(oldDoc, newDoc *Document) []string {
	isChanged := map[string]bool{
		"closes_at":      !oldDoc.ClosesAt.Equal(newDoc.ClosesAt),
		"description":    oldDoc.Description != newDoc.Description,
		"captcha":        oldDoc.Captcha != newDoc.Captcha,
		"max_open_holds": oldDoc.MaxOpenHolds != newDoc.MaxOpenHolds,
	}
	var sharedIndexes []int
	for _, item := range oldDoc.Items {
		path, index := "items["+item.ID+"]", slices.Index(newDoc.ListItemIDs(), item.ID)
		isChanged[path] = index < 0
		if index >= 0 {
			sharedIndexes = append(sharedIndexes, index)
			isChanged[path+".stock"] = *item.Stock != *newDoc.Items[index].Stock
			isChanged[path+".waves"] = !slices.Equal(item.Waves, newDoc.Items[index].Waves)
		}
	}
	for _, item := range newDoc.Items {
		isChanged["items["+item.ID+"]"] = oldDoc.FindItem(item.ID) == nil
	}
	isChanged["items"] = !slices.IsSorted(sharedIndexes)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(isChanged)), func(field string) bool { return !isChanged[field] })
}

func TestDiffListsExactlyTheChangedFields(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		oldDoc, newDoc := generateDocument(random), generateDocument(random)
		if seed%10 == 0 {
			newDoc = oldDoc
		}
		var actual []string
		for _, change := range diffDocuments(oldDoc, newDoc) {
			actual = append(actual, change.Field)
		}
		slices.Sort(actual)
		if expected := listExpectedFields(oldDoc, newDoc); !slices.Equal(actual, expected) {
			t.Fatalf("seed %d: expected %q, got %q", seed, expected, actual)
		}
		if (len(actual) == 0) != (oldDoc.ComputeETag() == newDoc.ComputeETag()) {
			t.Fatalf("seed %d: the ETags are inconsistent with the changed fields %q", seed, actual)
		}
	}
}

func TestReversedDiffSwapsFromAndTo(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 1))
		oldDoc, newDoc := generateDocument(random), generateDocument(random)
		expected, actual := map[string][2]string{}, map[string][2]string{}
		for _, change := range diffDocuments(oldDoc, newDoc) {
			expected[change.Field] = [2]string{string(change.To), string(change.From)}
		}
		for _, change := range diffDocuments(newDoc, oldDoc) {
			actual[change.Field] = [2]string{string(change.From), string(change.To)}
		}
		if !maps.Equal(actual, expected) {
			t.Fatalf("seed %d: expected %q, got %q", seed, expected, actual)
		}
	}
}

func TestPlanReportsValuesAndRemovalOfAddedStock(t *testing.T) {
	oldDoc := Document{ClosesAt: planTime.Add(time.Hour), Items: []Item{{ID: "a", Stock: new(15)}}}
	newDoc := oldDoc
	newDoc.Description, newDoc.Items = "new", []Item{{ID: "a", Stock: new(10)}}
	aggregate, addedStock := NewAggregate(Sale{Document: &oldDoc}, planTime), map[QuotaKey]int{"a": 5}

	plan, err := aggregate.PlanReplacement(&newDoc, addedStock, false)
	expected := []FieldChange{
		{Field: "description", To: []byte(`"new"`)},
		{Field: "items[a].stock", From: []byte("15"), To: []byte("10")},
	}
	if err != nil || !reflect.DeepEqual(plan.Changes, expected) {
		t.Errorf("expected %s, got %s (error: %v)", expected, plan.Changes, err)
	}
	if len(plan.Effects) != 1 || plan.Effects[0].Code != "removes_added_stock" {
		t.Errorf("expected the effect removes_added_stock, got %v", plan.Effects)
	}

	_, err = aggregate.PlanReplacement(&newDoc, addedStock, true)
	if domainErr, ok := errors.AsType[*Error](err); !ok || domainErr.Code != Conflict {
		t.Errorf("with keepAddedStock: expected a conflict, got %v", err)
	}
}
