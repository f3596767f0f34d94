<!-- Routes of trips that are partly off the map: on a pale red band, under the route's own colour. -->
<qgis version="3.22.0" styleCategories="Symbology">
  <renderer-v2 type="RuleRenderer">
    <rules key="root">
      <rule key="part" symbol="part" label="" filter="leaves_map"/>
    </rules>
    <symbols>
      <symbol name="part" type="line">
        <layer class="SimpleLine">
          <prop k="line_color" v="250,175,170,255"/>
          <prop k="line_width" v="2"/>
          <prop k="joinstyle" v="round"/>
          <prop k="capstyle" v="round"/>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
