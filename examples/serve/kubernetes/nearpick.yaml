# Two replicas of `nearpick serve`, of which one is active. Before you apply this, set the image,
# which the Dockerfile beside it builds. The Pods wait for the Secret nearpick-tls, with tls.crt and
# tls.key for the name nearpick.nearpick.svc, and the ca.crt that signs the clients' certificates.
apiVersion: v1
kind: Namespace
metadata: {name: nearpick}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: nearpick, namespace: nearpick}
---
# With --namespace and --no-nodes, a Role in that namespace with the first two rules is enough.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nearpick}
rules:
  - {apiGroups: [""], resources: [services], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nearpick}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nearpick}
subjects:
  - {kind: ServiceAccount, name: nearpick, namespace: nearpick}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nearpick, namespace: nearpick}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nearpick]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nearpick, namespace: nearpick}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nearpick}
subjects:
  - {kind: ServiceAccount, name: nearpick, namespace: nearpick}
---
apiVersion: v1
kind: Service
metadata: {name: nearpick, namespace: nearpick}
spec:
  selector: {app: nearpick}
  ports:
    - {name: xds, port: 18000, targetPort: xds}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nearpick, namespace: nearpick}
spec:
  replicas: 2
  # Standbys are never ready, so keep maxUnavailable at one less than the replicas. The old leader
  # then stays until a new Pod has taken the Lease from it, for which see --revision.
  strategy: {rollingUpdate: {maxUnavailable: 1, maxSurge: 1}}
  progressDeadlineSeconds: 2147483647  # None, as the Deployment never counts as complete.
  selector: {matchLabels: {app: nearpick}}
  template:
    metadata: {labels: {app: nearpick}}
    spec:
      serviceAccountName: nearpick
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: nearpick}}
      containers:
        - name: nearpick
          image: registry.example/nearpick:0.1.0
          args:
            - serve
            - --kubernetes
            - --lease=nearpick/nearpick
            - --revision=$(REVISION)
            - --advertise=$(POD_IP)
            - --max-streams=10000  # See the memory below.
            - --listen=0.0.0.0:18000
            - --admin=0.0.0.0:18001  # For IPv6 Pods, make both [::].
            - --tls-cert=/etc/nearpick/tls.crt
            - --tls-key=/etc/nearpick/tls.key
            - --client-ca=/etc/nearpick/ca.crt
          env:
            - name: REVISION
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['pod-template-hash']"}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: xds, containerPort: 18000}
            - {name: admin, containerPort: 18001}
          readinessProbe:
            httpGet: {path: /ready, port: admin, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /live, port: admin, scheme: HTTPS}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            # Enough for --max-streams, so change the two together: see Costs, in the reference. A
            # standby needs as much, since it may lead at any time.
            requests: {cpu: 500m, memory: 2Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tls, mountPath: /etc/nearpick, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: nearpick-tls}}
