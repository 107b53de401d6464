package topology

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/template/patching"
)

// patched is one of the class's templates, as it is for one part of one cluster.
type patched struct {
	use classrules.Use
	// form is in the stored version. It is stale while openIn is set.
	form fields
	// document holds the template in the API version openIn, while patches for that version run.
	document patching.Document
	openIn   string
}

// patch reads a template, and applies each enabled patch that selects it.
func (e *expander) patch(ctx context.Context, use classrules.Use, variables patching.Variables) (*patched, error) {
	p, err := e.readTemplate(ctx, use)
	if err != nil {
		return nil, err
	}
	for _, patch := range e.class.Spec.Patches {
		if err = e.applyPatch(ctx, p, patch, variables); err != nil {
			break
		}
	}
	if err == nil {
		err = p.close()
	}
	if err != nil {
		return nil, fmt.Errorf("%s/%s: %w", use.Ref.Kind, use.Ref.Name, err)
	}
	return p, nil
}

func (e *expander) readTemplate(ctx context.Context, use classrules.Use) (*patched, error) {
	if !use.Fits() {
		return nil, fault.Invalid(use.Path, "%q is not a kind of template that can be used here; correct the class", use.Ref.Kind)
	}
	source, err := e.catalog.Get(ctx, e.store, e.class.Namespace, use.Reference())
	if apierrors.IsNotFound(err) {
		e.result.Incomplete = true
		return nil, fault.Invalid(use.Path, "there is no %s %q in namespace %s; add it, or correct the name", use.Ref.Kind, use.Ref.Name, e.class.Namespace)
	} else if err != nil {
		return nil, err
	}
	// A store without admission holds templates as they were written.
	manifest.Default(source)
	form, err := jsonform.Encode(source)
	if err != nil {
		return nil, err
	}
	form["metadata"] = fields{"name": source.GetName()}
	delete(form, "status")
	return &patched{use: use, form: form, document: patching.Document{OmitsEmpty: true}}, nil
}

func (e *expander) applyPatch(ctx context.Context, p *patched, patch clusterv1.ClusterClassPatch, variables patching.Variables) error {
	if patch.External != nil {
		return fault.Permanentf("patch %q is external, which is not supported; write it inline", patch.Name)
	}
	selects := func(definition clusterv1.PatchDefinition) bool { return p.use.SelectedBy(definition.Selector) }
	if !slices.ContainsFunc(patch.Definitions, selects) {
		return nil
	}
	if patch.EnabledIf != "" {
		enabled, err := e.renderer.Render(ctx, patch.EnabledIf, json.RawMessage(variables))
		if err != nil {
			return fmt.Errorf("patch %q, enabledIf: %w", patch.Name, err)
		}
		if string(enabled) != "true" {
			return nil
		}
	}
	for _, definition := range patch.Definitions {
		if !selects(definition) {
			continue
		}
		if err := p.open(patch.Name, definition.Selector.APIVersion); err != nil {
			return err
		}
		for _, written := range definition.JSONPatches {
			operation := operationOf(patch.Name, written)
			// The class may have reached the store without admission.
			if err := classrules.CheckPatchPath(written.Path); err != nil {
				return fault.Permanentf("%s: %w", operation.Change, err)
			}
			if err := cmp.Or(ctx.Err(), p.document.Run(ctx, e.renderer, variables, operation)); err != nil {
				return err
			}
		}
	}
	return nil
}

func operationOf(patch string, written clusterv1.JSONPatch) patching.Operation {
	operation := patching.Operation{Change: patching.Change{Patch: patch, Op: written.Op, Path: written.Path}}
	if written.Value != nil {
		operation.Value = written.Value.Raw
	}
	if written.ValueFrom != nil {
		operation.Variable, operation.Template = written.ValueFrom.Variable, written.ValueFrom.Template
	}
	return operation
}

// open puts the template in the version whose paths a patch uses.
func (p *patched) open(patch, apiVersion string) error {
	if p.openIn == apiVersion {
		return nil
	}
	if err := p.close(); err != nil {
		return err
	}
	converted, err := manifest.Convert(p.form, apiVersion)
	if err != nil {
		return fault.Permanentf("patch %q: %w", patch, err)
	}
	p.openIn = apiVersion
	p.document.JSON, err = json.Marshal(converted)
	return err
}

// close checks the shape of what the patches made, and returns it to the stored version.
func (p *patched) close() error {
	if p.openIn == "" {
		return nil
	}
	p.openIn, p.form = "", nil
	if err := utiljson.Unmarshal(p.document.JSON, &p.form); err != nil {
		return fault.Permanentf("its patches nest values too deeply, or write a number that is out of range; correct them")
	}
	var errs []error
	for _, finding := range manifest.Restore(p.form).Errors {
		errs = append(errs, fault.Permanentf("%s%s", p.blame(jsonform.Segments(finding.Field)), finding))
	}
	p.form["metadata"] = fields{"name": p.use.Ref.Name}
	return errors.Join(errs...)
}

// blame names the patch that last wrote a field of the template, as the start of a message.
func (p *patched) blame(field patching.Pointer) string {
	if author := p.document.Author(field); author != nil {
		return author.String() + ": "
	}
	return ""
}
