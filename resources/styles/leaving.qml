<!-- Routes of which only a part is on the map: dashed in red. -->
<qgis version="3.22.0" styleCategories="Symbology">
  <renderer-v2 type="RuleRenderer">
    <rules key="root">
      <rule key="part" symbol="part" label="" filter="leaves_map"/>
    </rules>
    <symbols>
      <symbol name="part" type="line">
        <layer class="SimpleLine">
          <prop k="line_color" v="215,25,28,255"/>
          <prop k="line_width" v="0.6"/>
          <prop k="line_style" v="dash"/>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
