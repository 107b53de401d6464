package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// webhookConversion is the only way a CRD can ask for conversion. The request never leaves the process.
func webhookConversion() *apiextensionsv1.CustomResourceConversion {
	return &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook: &apiextensionsv1.WebhookConversion{
			ConversionReviewVersions: []string{"v1"},
			ClientConfig: &apiextensionsv1.WebhookClientConfig{
				Service: &apiextensionsv1.ServiceReference{Namespace: "bulkhead-system", Name: "bulkhead", Path: new("/convert")},
			},
		},
	}
}

func convertInProcess(webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
	config := func() (*rest.Config, error) {
		return &rest.Config{QPS: -1, WrapTransport: func(http.RoundTripper) http.RoundTripper { return converter{} }}, nil
	}
	return &webhook.AuthenticationInfoResolverDelegator{
		ClientConfigForFunc:        func(string) (*rest.Config, error) { return config() },
		ClientConfigForServiceFunc: func(string, string, int) (*rest.Config, error) { return config() },
	}
}

type converter struct{}

func (converter) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
		return nil, err
	}
	if review.Request == nil {
		return nil, errors.New("the conversion review has no request")
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	err := fault.Catch(func() (err error) {
		response.ConvertedObjects, err = convertAll(review.Request)
		return err
	})
	if err != nil {
		response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
	}
	body, err := json.Marshal(apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Response: response})
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: http.StatusOK,
		Header:     http.Header{"Content-Type": {"application/json"}},
		Body:       io.NopCloser(bytes.NewReader(body)),
	}, nil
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
