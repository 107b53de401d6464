package server

import (
	"context"
	"fmt"
	"net/url"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extensions "k8s.io/apiextensions-apiserver/pkg/apiserver"
	extensionsoptions "k8s.io/apiextensions-apiserver/pkg/cmd/server/options"
	extensionsopenapi "k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/endpoints/openapi"
	generic "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/value"
	"k8s.io/apiserver/pkg/storage/value/encrypt/secretbox"
	utilcompatibility "k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/client-go/rest"
	"k8s.io/component-base/compatibility"

	"github.com/bulkhead/bulkhead/internal/server/builtin"
)

// ownUser is Bulkhead's own processes, and adminUser whoever holds the kubeconfig.
// The first must have this name: the library gives it to whoever has the loopback client's token.
const ownUser, adminUser = user.APIServerUser, "admin"

// buildAPI assembles one server for both custom and built-in kinds, so that they share discovery.
func (s *Server) buildAPI(etcdEndpoint string, loopback *rest.Config) (*generic.GenericAPIServer, error) {
	core, err := builtin.NewGroup()
	if err != nil {
		return nil, err
	}
	config := generic.NewRecommendedConfig(extensions.Codecs)
	config.ExternalAddress = s.address
	config.LoopbackClientConfig = loopback
	config.EffectiveVersion = namedVersion{utilcompatibility.DefaultBuildEffectiveVersion()}
	config.MergedResourceConfig = extensions.DefaultAPIResourceConfigSource()
	config.EnableProfiling = false
	config.ResourceTransformers = encryptAll(s.credentials.EncryptionKey)
	config.Authentication.Authenticator = authenticatorfactory.NewFromTokens(map[string]*user.DefaultInfo{
		s.credentials.OwnToken:   {Name: ownUser, Groups: []string{user.SystemPrivilegedGroup}},
		s.credentials.AdminToken: {Name: adminUser, Groups: []string{user.SystemPrivilegedGroup}},
	}, nil)
	config.Authorization.Authorizer = authorizerfactory.NewPrivilegedGroups(user.SystemPrivilegedGroup)
	if config.AdmissionControl, err = newAdmission(loopback, s.options); err != nil {
		return nil, err
	}
	definitions := core.Definitions(extensionsopenapi.GetOpenAPIDefinitions)
	namer := openapi.NewDefinitionNamer(extensions.Scheme, core.Scheme)
	// kubectl needs version 2 as well, to validate a List.
	config.OpenAPIConfig = generic.DefaultOpenAPIConfig(definitions, namer)
	config.OpenAPIV3Config = generic.DefaultOpenAPIV3Config(definitions, namer)

	storage := options.NewEtcdOptions(storagebackend.NewDefaultConfig("/registry", extensions.Codecs.LegacyCodec(apiextensionsv1.SchemeGroupVersion)))
	storage.StorageConfig.Transport.ServerList = []string{etcdEndpoint}
	storage.StorageConfig.DBMetricPollInterval = 0
	storage.StorageConfig.CountMetricPollPeriod = 0
	storage.SkipHealthEndpoints = true
	storage.EnableWatchCache = false
	// With no collector, a foreground delete would add a finalizer that nothing removes.
	storage.EnableGarbageCollection = false
	config.RESTOptionsGetter = storage.CreateRESTOptionsGetter(&options.SimpleStorageFactory{StorageConfig: storage.StorageConfig}, config.ResourceTransformers)

	crds, err := (&extensions.Config{GenericConfig: config, ExtraConfig: extensions.ExtraConfig{
		CRDRESTOptionsGetter: machinesCached{extensionsoptions.NewCRDRESTOptionsGetter(*storage, config.ResourceTransformers, config.StorageObjectCountTracker)},
		MasterCount:          1,
		ServiceResolver:      nowhere{},
		AuthResolverWrapper:  convertInProcess,
	}}).Complete().New(generic.NewEmptyDelegate())
	if err != nil {
		return nil, fmt.Errorf("build the API server: %w", err)
	}
	api := crds.GenericAPIServer
	s.onStop(api.Destroy)

	coreStorage := storage.StorageConfig
	coreStorage.Codec = core.Codec()
	if err := core.Install(api, storage.CreateRESTOptionsGetter(&options.SimpleStorageFactory{StorageConfig: coreStorage}, config.ResourceTransformers)); err != nil {
		return nil, err
	}
	serveGroupList(crds)
	api.PrepareRun()
	return api, nil
}

// encryption covers every kind, since kubeadm configs and class variables hold secrets too.
type encryption struct{ value.Transformer }

func encryptAll(key []byte) encryption {
	return encryption{value.NewPrefixTransformers(nil, value.PrefixTransformer{
		Prefix:      []byte("k8s:enc:secretbox:v1:bulkhead:"),
		Transformer: secretbox.NewSecretboxTransformer([32]byte(key)),
	})}
}

func (e encryption) TransformerForResource(schema.GroupResource) value.Transformer {
	return e.Transformer
}

// namedVersion gives kubectl a version it can parse, which linker flags would otherwise set.
type namedVersion struct{ compatibility.EffectiveVersion }

func (v namedVersion) Info() *version.Info {
	info := v.EffectiveVersion.Info()
	binary := v.BinaryVersion()
	info.GitVersion, info.GitCommit = fmt.Sprintf("v%d.%d.0+bulkhead", binary.Major(), binary.Minor()), ""
	return info
}

// nowhere resolves the conversion service to an address that is never dialled.
type nowhere struct{}

func (nowhere) ResolveEndpoint(string, string, int32) (*url.URL, error) {
	return &url.URL{Scheme: "https", Host: "127.0.0.1:1"}, nil
}

// awaitStartupHooks returns once the hooks have run. One that is cancelled ends the whole process.
func awaitStartupHooks(ctx context.Context, loopback *rest.Config) error {
	httpClient, err := rest.HTTPClientFor(loopback)
	if err != nil {
		return err
	}
	return poll(ctx, 20*time.Millisecond, func() (bool, error) {
		reply, err := httpClient.Get(loopback.Host + "/readyz")
		if err != nil {
			return false, err
		}
		defer reply.Body.Close()
		return reply.StatusCode < 300, nil
	})
}
