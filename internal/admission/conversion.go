package admission

import (
	"encoding/json"
	"errors"
	"io"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Convert answers an API server's request to convert objects between served versions.
func Convert(request io.Reader) (reply []byte, err error) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(request).Decode(&review); err != nil {
		return nil, err
	}
	if review.Request == nil {
		return nil, errors.New("the conversion review has no request")
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	err = fault.Catch(func() (err error) {
		response.ConvertedObjects, err = convertAll(review.Request)
		return err
	})
	if err != nil {
		response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
	}
	return json.Marshal(apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Response: response})
}

func convertAll(request *apiextensionsv1.ConversionRequest) ([]runtime.RawExtension, error) {
	results := make([]runtime.RawExtension, len(request.Objects))
	for i, raw := range request.Objects {
		var fields map[string]any
		if err := utiljson.Unmarshal(raw.Raw, &fields); err != nil {
			return nil, err
		}
		converted, err := manifest.Convert(fields, request.DesiredAPIVersion)
		if err != nil {
			return nil, err
		}
		if results[i].Raw, err = json.Marshal(converted); err != nil {
			return nil, err
		}
	}
	return results, nil
}
