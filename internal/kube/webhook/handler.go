// Package webhook gives a Kubernetes cluster the admission and conversion that the embedded store has built in.
package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	review "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/bulkhead/bulkhead/internal/admission"
	"github.com/bulkhead/bulkhead/internal/kube"
)

// The paths that the API server calls.
const (
	DefaultPath  = "/default"
	ValidatePath = "/validate"
	ConvertPath  = "/convert"
)

// largestConversion allows for a list of thousands of objects.
const largestConversion = 256 << 20

// Handler answers the API server. store reads the neighbours of the objects that it checks.
func Handler(store client.Client) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+DefaultPath, &review.Webhook{Handler: review.HandlerFunc(fillDefaults)})
	mux.Handle("POST "+ValidatePath, &review.Webhook{Handler: review.HandlerFunc(validator{store}.validate)})
	mux.HandleFunc("POST "+ConvertPath, convert)
	return mux
}

func writeOf(request review.Request) (admission.Write, error) {
	// Anyone may claim a field manager, and gains only that a controller reports the fault instead.
	var options metav1.UpdateOptions
	_ = json.Unmarshal(request.Options.Raw, &options)
	obj, old := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	write := admission.Write{
		Kind: schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind}, Object: obj,
		Rehearsed: options.FieldManager == kube.Name || strings.HasPrefix(options.FieldManager, kube.Name+"-"),
	}
	if request.Operation == admissionv1.Update {
		write.Old = old
		if err := old.UnmarshalJSON(request.OldObject.Raw); err != nil {
			return write, err
		}
	}
	return write, obj.UnmarshalJSON(request.Object.Raw)
}

func fillDefaults(_ context.Context, request review.Request) review.Response {
	write, err := writeOf(request)
	if err != nil {
		return review.Errored(http.StatusBadRequest, err)
	}
	if err := write.Default(); err != nil {
		return unjudged(err)
	}
	filled, err := json.Marshal(write.Object)
	if err != nil {
		return unjudged(err)
	}
	return review.PatchResponseFromRaw(request.Object.Raw, filled)
}

type validator struct{ store client.Client }

func (v validator) validate(ctx context.Context, request review.Request) review.Response {
	write, err := v.editOf(ctx, request)
	if err != nil {
		return unjudged(err)
	}
	warnings, refusal := write.Check(ctx, v.store)
	switch {
	case refusal == nil:
		return review.Allowed("").WithWarnings(warnings...)
	case refusal.ErrStatus.Reason == metav1.StatusReasonInternalError:
		return unjudged(refusal)
	default:
		return review.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &refusal.ErrStatus, Warnings: warnings}}
	}
}

func (v validator) editOf(ctx context.Context, request review.Request) (admission.Write, error) {
	if request.SubResource != "scale" {
		return writeOf(request)
	}
	var scale autoscalingv1.Scale
	if err := json.Unmarshal(request.Object.Raw, &scale); err != nil {
		return admission.Write{}, err
	}
	key := client.ObjectKey{Namespace: request.Namespace, Name: request.Name}
	return admission.Resize(ctx, v.store, schema.GroupVersionResource(request.Resource), key, scale.Spec.Replicas)
}

// unjudged lets a write through as if no replica had answered, so that a fault here locks nobody out.
func unjudged(err error) review.Response {
	return review.Allowed("").WithWarnings(fmt.Sprintf("Bulkhead could not check this write, and its controllers will: %v", err))
}

func convert(w http.ResponseWriter, request *http.Request) {
	reply, err := admission.Convert(http.MaxBytesReader(w, request.Body, largestConversion))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(reply) // the API server reports a reply that it did not get
}
