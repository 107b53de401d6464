package server

import (
	"maps"
	"net/http"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extensions "k8s.io/apiextensions-apiserver/pkg/apiserver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/endpoints/discovery/aggregated"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
)

// serveGroupList adds /apis, which a CRD server leaves to the aggregator in front of it.
func serveGroupList(crds *extensions.CustomResourceDefinitions) {
	lister := crds.Informers.Apiextensions().V1().CustomResourceDefinitions().Lister()
	plain := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		definitions, err := lister.List(labels.Everything())
		if err != nil {
			responsewriters.InternalError(w, r, err)
			return
		}
		responsewriters.WriteObjectNegotiated(extensions.Codecs, negotiation.DefaultEndpointRestrictions,
			schema.GroupVersion{}, w, r, http.StatusOK, groupList(definitions), false)
	})
	api := crds.GenericAPIServer
	handler := aggregated.WrapAggregatedDiscoveryToHandler(plain, api.AggregatedDiscoveryGroupManager, nil)
	api.Handler.GoRestfulContainer.Add(handler.GenerateWebService("/apis", metav1.APIGroupList{}))
}

func groupList(definitions []*apiextensionsv1.CustomResourceDefinition) *metav1.APIGroupList {
	versions := map[string][]string{apiextensionsv1.GroupName: {"v1"}}
	for _, definition := range definitions {
		for _, v := range definition.Spec.Versions {
			if group := definition.Spec.Group; v.Served && !slices.Contains(versions[group], v.Name) {
				versions[group] = append(versions[group], v.Name)
			}
		}
	}
	list := &metav1.APIGroupList{}
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		slices.SortFunc(versions[name], func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
		group := metav1.APIGroup{Name: name}
		for _, v := range versions[name] {
			group.Versions = append(group.Versions, metav1.GroupVersionForDiscovery{GroupVersion: name + "/" + v, Version: v})
		}
		group.PreferredVersion = group.Versions[0]
		list.Groups = append(list.Groups, group)
	}
	return list
}
