# Two replicas behind a Service. docs/guides/fleet.md has the commands that make the two Secrets,
# and the ConfigMap from config/keymoat.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: keymoat
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: Service
metadata: {name: keymoat, namespace: keymoat}
spec:
  selector: {app.kubernetes.io/name: keymoat}
  ports: [{name: proxy, port: 3128, targetPort: proxy}]
---
# Not a Deployment, so that each replica's audit log outlasts its pod.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: keymoat, namespace: keymoat}
spec:
  replicas: 2
  serviceName: keymoat
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: keymoat}
  template:
    metadata:
      labels: {app.kubernetes.io/name: keymoat}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause before SIGTERM, then the 30 seconds that open calls get.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        # Mounted Secrets belong to root, and are read through this group.
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: keymoat}
      initContainers:
        # Links, and not copies: the keys stay off the disk, and follow a change of the Secret.
        - name: link-keys
          image: &image localhost/keymoat
          imagePullPolicy: IfNotPresent
          command:
            - sh
            - -ec
            - |
              mkdir -p -m 0700 /var/lib/keymoat/state
              for key in installation.key ca.key ca.pem; do
                ln -sf /run/keymoat/keys/$key /var/lib/keymoat/state/
              done
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: state, mountPath: /var/lib/keymoat}]
      containers:
        - name: keymoat
          image: *image
          imagePullPolicy: IfNotPresent
          ports:
            - {name: proxy, containerPort: 3128}
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          lifecycle:
            # Nodes send new connections here until they have heard that the pod is ending.
            preStop: {sleep: {seconds: 5}}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext: *confined
          volumeMounts:
            - {name: state, mountPath: /var/lib/keymoat}
            - {name: config, mountPath: /etc/keymoat, readOnly: true}
            - {name: keys, mountPath: /run/keymoat/keys, readOnly: true}
            - {name: secrets, mountPath: /run/keymoat/secrets, readOnly: true}
      volumes:
        - {name: config, configMap: {name: keymoat}}
        - {name: keys, secret: {secretName: keymoat-keys, defaultMode: 288}} # 0440
        - {name: secrets, secret: {secretName: keymoat-secrets, defaultMode: 288}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: keymoat, namespace: keymoat}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: keymoat}
---
# The kubelet's probes need no rule. Add one for whatever collects metrics from port 9464.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: from-agents, namespace: keymoat}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: keymoat}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: agents}
      ports: [{protocol: TCP, port: 3128}]
