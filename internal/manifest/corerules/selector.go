package corerules

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

func isEmpty(selector metav1.LabelSelector) bool {
	return len(selector.MatchLabels) == 0 && len(selector.MatchExpressions) == 0
}

// parseSelector returns nil for a selector that it refuses.
func parseSelector(path *field.Path, selector metav1.LabelSelector, found *rules.Findings) labels.Selector {
	found.Labels(path.Child("matchLabels"), selector.MatchLabels)
	for i := range selector.MatchExpressions {
		if _, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: selector.MatchExpressions[i : i+1]}); err != nil {
			found.Refuse(path.Child("matchExpressions").Index(i), "is not a valid requirement; give a label's key, and In or NotIn with values, or Exists or DoesNotExist without")
		}
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return nil
	}
	return parsed
}
