# The flight recorder on every Linux node. ../kubernetes.md gives the reason for each privilege.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ioledger
  namespace: kube-system
  labels:
    app.kubernetes.io/name: ioledger
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ioledger
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ioledger
    spec:
      hostPID: true
      automountServiceAccountToken: false
      # A node that is short of disk or memory is the one to record.
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: ioledger
          image: localhost/ioledger:0.1.0
          args: [record, --name=default, --keep=60s, --trigger-latency=500ms, --snapshot-dir=/var/lib/ioledger]
          securityContext:
            runAsUser: 0
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON]
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
          resources:
            requests:
              cpu: 50m
              memory: 256Mi
            # Room for the probes' maps, a full window, its names, and two copies on their way to disk.
            limits:
              memory: 1Gi
          volumeMounts:
            - name: snapshots
              mountPath: /var/lib/ioledger
            - name: container-names
              mountPath: /run/containerd/io.containerd.runtime.v2.task
              readOnly: true
      volumes:
        - name: snapshots
          hostPath:
            path: /var/lib/ioledger
            type: DirectoryOrCreate
        # Not all of /run/containerd, since a read-only mount would still give access to its socket.
        - name: container-names
          hostPath:
            path: /run/containerd/io.containerd.runtime.v2.task
            type: DirectoryOrCreate
